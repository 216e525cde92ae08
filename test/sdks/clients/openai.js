import OpenAI from "openai";
import { zodFunction } from "openai/helpers/zod";
import { description, followUp, question, schema, weather } from "./task.js";

export async function toolLoop({ baseURL, apiKey, model }) {
  const client = new OpenAI({ baseURL, apiKey });
  const tools = [zodFunction({ name: "weather", description, parameters: schema, function: weather })];
  let messages = [];
  let text = "";
  for (const content of [question, followUp]) {
    const runner = client.chat.completions.runTools({ model, tools, stream: true, messages: [...messages, { role: "user", content }] });
    runner.on("content", (delta) => (text += delta));
    await runner.done();
    messages = runner.messages;
  }
  return text;
}
