// What every client is asked to do: answer a question with a tool, and then a second one in the same conversation.
import { z } from "zod";

export const question = "Oslo and Rome?";
export const followUp = "Thanks.";
export const description = "The weather in a city";
export const schema = z.object({ city: z.string() });
export const weather = async ({ city }) => `sun in ${city}`;
