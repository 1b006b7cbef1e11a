// Real IRC servers on loopback. None looks up a name, or links to anything but its own services.
import fs from "node:fs";
import path from "node:path";
import { freePort, HOST, run, startProgram, temporaryFolder } from "../support/programs.mjs";

const MODULES = [
  ...["cap", "chanhistory", "services_account", "sasl", "spanningtree", "ssl_gnutls", "ircv3"],
  ...["accounttag", "batch", "ctctags", "msgid", "servertime"].map((name) => `ircv3_${name}`),
];
// Atheme refuses to run as root.
const NOBODY = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

function write(folder, name, text) {
  fs.writeFileSync(path.join(folder, name), `${text}\n`);
  return path.join(folder, name);
}

/** A server with no IRCv3 tags. */
export async function startNgircd(t) {
  const port = await freePort();
  const settings = [
    ["[Global]", "Name = irc.test", "Info = test", `Listen = ${HOST}`, `Ports = ${port}`, "MotdPhrase = hello"],
    ["[Limits]", "MaxConnectionsIP = 0", "MaxPenaltyTime = 0"],
    ["[Options]", "DNS = no", "Ident = no", "PAM = no", "IncludeDir ="],
  ];
  const config = write(temporaryFolder(t), "ngircd.conf", settings.flat().join("\n"));
  const { log } = await startProgram(t, ["ngircd", "--nodaemon", "--config", config]);
  await log.next(/Now listening on/);
  return { port };
}

/** A server that drops a client whose commands are `threshold` ahead of `commandsPerSecond`. */
export async function startInspircd(t, { commandsPerSecond = 1000, threshold = 1000 } = {}) {
  const folder = temporaryFolder(t);
  const [port, tlsPort, linkPort] = [await freePort(), await freePort(), await freePort()];
  const [certificate, key] = [path.join(folder, "cert.pem"), path.join(folder, "key.pem")];
  await run("openssl", [
    ..."req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=irc.test".split(" "),
    ...["-addext", `subjectAltName=IP:${HOST}`, "-addext", "basicConstraints=CA:FALSE"],
    ...["-keyout", key, "-out", certificate],
  ]);
  const config = `
    <server name="irc.test" description="test" network="test" id="001">
    <options casemapping="rfc1459"> <dns server="${HOST}">
    <path datadir="${folder}" logdir="${folder}" runtimedir="${folder}">
    ${MODULES.map((name) => `<module name="${name}">`).join("\n")}
    <sslprofile name="tls" provider="gnutls" certfile="${certificate}" keyfile="${key}" requestclientcert="no">
    <bind address="${HOST}" port="${port}" type="clients">
    <bind address="${HOST}" port="${tlsPort}" type="clients" sslprofile="tls">
    <bind address="${HOST}" port="${linkPort}" type="servers">
    <connect allow="*" resolvehostnames="no" useident="no" localmax="99" globalmax="99"
      fakelag="no" threshold="${threshold}" commandrate="${commandsPerSecond * 1000}">
    <link name="services.test" ipaddr="${HOST}" port="${linkPort}" allowmask="${HOST}" sendpass="link" recvpass="link">
    <uline server="services.test"> <sasl target="services.test" requiressl="no">`;
  const command = ["inspircd", "--nofork", "--nopid", "--runasroot", "--config", write(folder, "ircd.conf", config)];
  const { log } = await startProgram(t, command);
  await log.next(/is now running as/);
  return { port, tlsPort, linkPort, certificate };
}

/** Atheme, which gives an InspIRCd its accounts and SASL. */
export async function startServices(t, { linkPort }) {
  const folder = temporaryFolder(t);
  if (NOBODY.uid) fs.chownSync(folder, NOBODY.uid, NOBODY.gid);
  const modules = ["protocol/inspircd", "backend/opensex", "crypto/posix", "nickserv/main", "nickserv/register"];
  const config = `
    ${[...modules, "saslserv/main", "saslserv/plain"].map((name) => `loadmodule "modules/${name}";`).join("\n")}
    serverinfo { name = "services.test"; desc = "test"; numeric = "00A"; netname = "test"; recontime = 1;
      adminname = "test"; adminemail = "test@irc.test"; auth = none; casemapping = rfc1459; maxlogins = 5; };
    uplink "irc.test" { host = "${HOST}"; port = ${linkPort}; password = "link"; };
    nickserv { nick = "NickServ"; user = "nickserv"; host = "services.test"; real = "test"; };
    saslserv { nick = "SaslServ"; user = "saslserv"; host = "services.test"; real = "test"; };
    general { flood_msgs = 0; };`;
  const files = ["-c", write(folder, "atheme.conf", config), "-l", `${folder}/log`, "-p", `${folder}/pid`];
  const { log } = await startProgram(t, ["atheme-services", "-n", "-D", folder, ...files], {}, NOBODY);
  await log.next(/finished synching/);
}
