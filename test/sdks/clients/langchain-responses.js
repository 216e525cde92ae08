import { toolLoop as loop } from "./langchain.js";

export const toolLoop = (settings) => loop(settings, { useResponsesApi: true });
