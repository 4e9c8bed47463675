// Prints as JSON what npm's clients read: ask.js a2s PORT, or ask.js rcon PORT PASSWORD COMMAND...
import { Rcon } from "rcon-client";
import steam from "steam-server-query";

const [protocol, port, password, ...commands] = process.argv.slice(2);
const timeout = 60_000;

if (protocol === "a2s") {
  const { players, bots } = await steam.queryGameServerInfo(`127.0.0.1:${port}`, 1, timeout);
  const list = await steam.queryGameServerPlayer(`127.0.0.1:${port}`, 1, timeout);
  console.log(JSON.stringify({ players, bots, names: list.players.map(({ name }) => name) }));
} else {
  const rcon = await Rcon.connect({ host: "127.0.0.1", port: Number(port), password, timeout });
  const answers = [];
  for (const command of commands) answers.push(await rcon.send(command));
  console.log(JSON.stringify(answers));
}
process.exit(0);
