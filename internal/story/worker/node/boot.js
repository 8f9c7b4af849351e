// Ethogram's worker. It reads the rest of itself from the server, so Node starts while that is compiled.
// This part keeps to syntax that an old Node can read, in order to say that it is too old.
{
  const fs = require('fs')
  const [input = 0, output = 0] = process.argv.splice(2).map((end, i) => Number(end) || fs.openSync(end, i ? 'w' : 'r'))
  const read = (/** @type {number} */ size) => {
    const bytes = Buffer.allocUnsafe(size)
    for (let at = 0; at < size; ) {
      let count = 0
      try {
        count = fs.readSync(input, bytes, at, size - at, null)
      } catch {}
      if (count === 0) process.exit()
      at += count
    }
    return bytes
  }
  const receive = () => read(read(4).readUInt32BE(0)).toString()
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number)
  if (major < 20 || (major === 20 && minor < 9)) {
    fs.writeSync(output, JSON.stringify({ type: 'unsupported', problems: [{ cause: `this is Node ${process.versions.node}` }] }) + '\n')
    process.exit()
  }
  // Unlike the vm module, Function lets the code use import().
  new Function('require', 'channel', receive() + '//# sourceURL=ethogram:worker')(require, { receive, output })
}
