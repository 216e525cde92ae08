import { createOpenAI } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { description, followUp, question, schema, weather } from "./task.js";

export async function toolLoop({ baseURL, apiKey, model }, modelOf = (provider) => provider(model)) {
  const tools = { weather: tool({ description, inputSchema: schema, execute: weather }) };
  const messages = [];
  let text = "";
  for (const content of [question, followUp]) {
    messages.push({ role: "user", content });
    const result = streamText({ model: modelOf(createOpenAI({ baseURL, apiKey })), tools, messages, stopWhen: stepCountIs(5) });
    for await (const part of result.fullStream) {
      if (part.type === "error") throw part.error;
      if (part.type === "text-delta") text += part.text;
    }
    // Version 7 has the messages of all steps in responseMessages.
    messages.push(...((await result.responseMessages) ?? (await result.response).messages));
  }
  return text;
}
