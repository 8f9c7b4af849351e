// Ethogram's worker. It reads the rest of itself from the server, so Node starts while that is compiled.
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
  // Unlike the vm module, Function lets the code use import().
  new Function('require', 'channel', receive() + '//# sourceURL=ethogram:worker')(require, { receive, output })
}
