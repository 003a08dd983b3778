// Carries out the plan on stdin with the official TypeScript client, and prints what it saw.
import {readFileSync} from "node:fs";
import {createRequire} from "node:module";

const load = createRequire(new URL("../../build/deps/mcp-clients/", import.meta.url));
const {Client, StreamableHTTPClientTransport} = load("@modelcontextprotocol/client");
const {StdioClientTransport} = load("@modelcontextprotocol/client/stdio");

const plan = JSON.parse(readFileSync(0, "utf8"));
const client =
    new Client({name : "test", version : "1"}, {versionNegotiation : {mode : plan.mode}});
await client.connect(plan.url
                         ? new StreamableHTTPClientTransport(
                               new URL(plan.url), {requestInit : {headers : plan.headers}})
                         : new StdioClientTransport({command : plan.command, args : plan.args}));

const seen = {
    revision : client.getNegotiatedProtocolVersion(),
    instructions : client.getInstructions(),
    tools : (await client.listTools()).tools.map(tool => tool.name),
    prompt : await client.getPrompt(plan.prompt),
    results : {},
};
for (const [name, parameters] of plan.calls)
    if (seen.tools.includes(name))
        seen.results[name] = await client.callTool({name, arguments : parameters});

// Gives up at the first heartbeat. The next call returns only once the command has ended.
const impatience = new AbortController();
await client
    .callTool({name : "bash", arguments : {command : plan.endless}},
              {signal : impatience.signal, onprogress : () => impatience.abort()})
    .catch(error => {
        if (!impatience.signal.aborted)
            throw error;
    });
seen.afterwards = await client.callTool({name : "bash", arguments : {command : plan.afterwards}});
await client.close();
console.log(JSON.stringify(seen));
