// Usage: node run.js CLIENT BASE_URL KEY MODEL
// Runs one client's streamed tool loop, and prints {text} or {error, status} as JSON.
const [client, baseURL, apiKey, model] = process.argv.slice(2);
const { toolLoop } = await import(`./clients/${client}.js`);

try {
  console.log(JSON.stringify({ text: await toolLoop({ baseURL, apiKey, model }) }));
} catch (error) {
  console.log(JSON.stringify({ error: error.message, status: error.status ?? error.statusCode }));
}
