// An OPC UA client from another stack than the server's. One JSON request a line, one answer each.
const readline = require("node:readline");
const answer = (value) => process.stdout.write(`= ${JSON.stringify(value)}\n`);
const ua = require("node-opcua-client");
const { OPCUACertificateManager } = require("node-opcua-certificate-manager");

const certificates = new OPCUACertificateManager({
  rootFolder: process.argv[2],
  automaticallyAcceptUnknownCertificate: true,
});
const node = (name) => `ns=2;s=Loom.${name}`;
let client, session, events;

async function open(url, mode) {
  await client?.disconnect();
  client = ua.OPCUAClient.create({
    clientCertificateManager: certificates,
    securityMode: mode,
    securityPolicy: mode === "None" ? "None" : "Basic256Sha256",
    connectionStrategy: { maxRetry: 0 },
  });
  await client.connect(url);
}

const requests = {
  async endpoints(url) {
    await open(url, "None");
    return (await client.getEndpoints()).map((endpoint) => [
      ua.MessageSecurityMode[endpoint.securityMode],
      ...endpoint.userIdentityTokens.map((token) => ua.UserTokenType[token.tokenType]),
    ]);
  },
  async connect(url, mode = "None", userName, password) {
    await open(url, mode);
    const user = userName && { type: ua.UserTokenType.UserName, userName, password };
    session = await client.createSession(user);
    return session.authenticationToken.toString();
  },
  async read(name) {
    return (await session.read({ nodeId: node(name) })).value.value;
  },
  async write(name, dataType, value) {
    const request = { nodeId: node(name), attributeId: ua.AttributeIds.Value };
    return (await session.write({ ...request, value: { value: { dataType, value } } })).name;
  },
  async call(name, ...inputArguments) {
    const request = { objectId: "ns=2;s=Loom", methodId: node(name), inputArguments };
    const { statusCode, outputArguments } = await session.call(request);
    return statusCode.isGood() ? outputArguments.map((each) => each.value) : statusCode.name;
  },
  async subscribe(nodeId, fields) {
    const received = (events = []);
    const subscription = await session.createSubscription2({
      requestedPublishingInterval: 200,
      publishingEnabled: true,
    });
    const names = fields.map((field) => field.replace("2:", ""));
    const item = await subscription.monitor(
      { nodeId, attributeId: ua.AttributeIds.EventNotifier },
      { queueSize: 1, filter: ua.constructEventFilter(fields) },
      ua.TimestampsToReturn.Neither,
    );
    const plain = ({ dataType, value }) =>
      dataType === ua.DataType.UInt64 ? value[0] * 2 ** 32 + value[1] : value;
    item.on("changed", (values) =>
      received.push(Object.fromEntries(values.map((each, at) => [names[at], plain(each)]))),
    );
  },
  events: async () => events,
};

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [name, ...parameters] = JSON.parse(line);
    await requests[name](...parameters).then(
      (value) => answer({ value: value ?? null }),
      (error) => answer({ error: error.message }),
    );
  }
  process.exit(0);
})();
