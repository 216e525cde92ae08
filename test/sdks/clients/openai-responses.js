import OpenAI from "openai";
import { zodResponsesFunction } from "openai/helpers/zod";
import { description, followUp, question, schema, weather } from "./task.js";

export async function toolLoop({ baseURL, apiKey, model }) {
  const client = new OpenAI({ baseURL, apiKey });
  const tools = [zodResponsesFunction({ name: "weather", description, parameters: schema })];
  const input = [];
  let text = "";
  for (const content of [question, followUp]) {
    input.push({ role: "user", content });
    for (let calls; calls?.length !== 0; ) {
      const stream = client.responses.stream({ model, tools, input });
      stream.on("response.output_text.delta", (event) => (text += event.delta));
      const { output } = await stream.finalResponse();
      input.push(...output);
      calls = output.filter((item) => item.type === "function_call");
      for (const call of calls) {
        input.push({ type: "function_call_output", call_id: call.call_id, output: await weather(call.parsed_arguments) });
      }
    }
  }
  return text;
}
