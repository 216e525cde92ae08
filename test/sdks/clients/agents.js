import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from "@openai/agents";
import { description, followUp, question, schema, weather } from "./task.js";

// Tracing goes to OpenAI whatever the base URL is, and takes a key with it.
setTracingDisabled(true);

export async function toolLoop({ baseURL, apiKey, model }) {
  const tools = [tool({ name: "weather", description, parameters: schema, execute: weather })];
  const agent = new Agent({ name: "forecaster", instructions: "Be brief.", model, tools });
  const runner = new Runner({ modelProvider: new OpenAIProvider({ baseURL, apiKey }), tracingDisabled: true });
  let history = [];
  let text = "";
  for (const content of [question, followUp]) {
    const result = await runner.run(agent, [...history, { role: "user", content }], { stream: true });
    for await (const delta of result.toTextStream()) text += delta;
    await result.completed;
    history = result.history;
  }
  return text;
}
