import { tool } from "@langchain/core/tools";
import { ChatOpenAI } from "@langchain/openai";
import { description, followUp, question, schema, weather } from "./task.js";

export async function toolLoop({ baseURL, apiKey, model }, more = {}) {
  const weatherTool = tool(weather, { name: "weather", description, schema });
  const llm = new ChatOpenAI({ model, apiKey, configuration: { baseURL }, ...more }).bindTools([weatherTool]);
  const messages = [];
  let text = "";
  for (const content of [question, followUp]) {
    messages.push({ role: "user", content });
    for (let calls; calls?.length !== 0; ) {
      let whole;
      for await (const chunk of await llm.stream(messages)) {
        text += chunk.text;
        whole = whole ? whole.concat(chunk) : chunk;
      }
      calls = whole.tool_calls;
      messages.push(whole, ...(await Promise.all(calls.map((call) => weatherTool.invoke(call)))));
    }
  }
  return text;
}
