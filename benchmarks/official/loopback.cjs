// A preload that binds every TCP server of this process to 127.0.0.1, whatever address it asks for.
//
// Giving `listen` a host would make it resolve that host first, and the official suite reads its port
// straight after the call. So this replaces the step after the lookup, which binds at once.
const { Server } = require("node:net");

const bind = Server.prototype._listen2;
if (typeof bind !== "function") throw new Error(`Cannot confine Node ${process.version} to loopback.`);

Server.prototype._listen2 = function (address, port, addressType, ...rest) {
  const isUnixSocket = addressType === -1;
  return isUnixSocket ? bind.call(this, address, port, addressType, ...rest) : bind.call(this, "127.0.0.1", port, 4, ...rest);
};
