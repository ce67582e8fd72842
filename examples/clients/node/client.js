// Uploads a profile as a run, and asks where its costliest kernel came from.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { Readable } = require("node:stream");
const { promisify } = require("node:util");
const grpc = require("@grpc/grpc-js");
const protoLoader = require("@grpc/proto-loader");

const CHUNK_BYTES = 1 << 20;
const { OPBLAME_PROTO, OPBLAME_TLS_CA, OPBLAME_TOKEN } = process.env;

const definitions = protoLoader.loadSync(["opblame/v1/runs.proto", "opblame/v1/analysis.proto"], {
  includeDirs: [OPBLAME_PROTO ?? path.join(__dirname, "../../../proto")],
  defaults: true,
  longs: String, // Nanoseconds can outgrow a Number.
});
const api = grpc.loadPackageDefinition(definitions).opblame.v1;

function listFiles(name) {
  if (!fs.statSync(name).isDirectory()) return [name];
  return fs.readdirSync(name).sort().flatMap((entry) => listFiles(path.join(name, entry)));
}

async function* upload(name, files) {
  yield { name, replace: true };
  for (const file of files) {
    yield { chunk: { name: file.split(path.sep).join("/") } };
    for await (const data of fs.createReadStream(file, { highWaterMark: CHUNK_BYTES })) {
      yield { chunk: { data } };
    }
  }
}

async function main(server, name, profile) {
  const files = listFiles(profile);
  if (OPBLAME_TOKEN && !OPBLAME_TLS_CA && !/^(localhost|127\.0\.0\.1|\[::1\]):\d+$/.test(server))
    throw new Error("the token would travel in the clear; set OPBLAME_TLS_CA");
  const credentials = OPBLAME_TLS_CA
    ? grpc.credentials.createSsl(fs.readFileSync(OPBLAME_TLS_CA))
    : grpc.credentials.createInsecure();
  const metadata = new grpc.Metadata();
  if (OPBLAME_TOKEN) metadata.set("authorization", `Bearer ${OPBLAME_TOKEN}`);
  const options = { deadline: Date.now() + 300_000 };

  const { run } = await new Promise((resolve, reject) => {
    const done = (error, response) => (error ? reject(error) : resolve(response));
    const call = new api.RunService(server, credentials).ImportRun(metadata, options, done);
    Readable.from(upload(name, files)).on("error", reject).pipe(call);
  });
  console.log(`${run.name}: ${run.kernelCount} kernels`);

  const analysis = new api.AnalysisService(server, credentials);
  const ask = (method, request) =>
    promisify(analysis[method]).call(analysis, request, metadata, options);

  // Text, as the command line prints it.
  const listed = await ask("ListKernels", { run: name, top: 3, render: { width: 100 } });
  process.stdout.write(listed.rendered);

  // Data.
  for (const kernel of listed.kernels.slice(0, 1)) {
    const { explanations } = await ask("ListChains", { run: name, name: kernel.name, top: 1 });
    for (const chain of explanations[0].chainsInto) {
      console.log(chain.nodes.map((node) => node.text).join(" -> "));
    }
  }
}

if (process.argv.length !== 5) {
  console.error("usage: node client.js HOST:PORT NAME PROFILE");
  process.exit(2);
}
main(...process.argv.slice(2)).catch((error) => {
  console.error(error.details ? `${grpc.status[error.code]}: ${error.details}` : error.message);
  process.exit(1);
});
