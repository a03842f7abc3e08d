// These programs listen on every interface, and have no setting for that. Loaded first, this keeps
// them on loopback. A host given to listen() would not do: that binds later than they expect.
const { Server } = require("node:net");

const bind = Server.prototype._listen2;
Server.prototype._listen2 = function (_host, port, _family, ...rest) {
  return bind.call(this, "127.0.0.1", port, 4, ...rest);
};
