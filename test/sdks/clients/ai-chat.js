import { toolLoop as loop } from "./ai.js";

export const toolLoop = (settings) => loop(settings, (provider) => provider.chat(settings.model));
