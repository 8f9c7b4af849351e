// Input that goes to an iframe is not seen from the top document. So each iframe has a script too, which
// only keeps account of what is down, and lets go when the top one says so.

/** @type {Map<Window, MessagePort>} the way to each iframe's script, at any depth and of any origin */
const iframes = new Map();

/** What the top script can have every document of the tab do. */
const ORDERS = {
  releaseAll: () => releaseByScript(),
  releaseSoon,
  /** @param {string[]} up */
  beat(up) {
    listen(); // document.open() removes every listener
    releaseOverdue(up);
  },
  remove: () => listeners.abort(),
};

/**
 * @param {keyof typeof ORDERS} order
 * @param {string[]} ids of keys and buttons
 */
function everywhere(order, ids = []) {
  ORDERS[order](ids);
  for (const port of iframes.values()) port.postMessage({ order, ids });
}

function joinTop() {
  const { port1, port2 } = new MessageChannel();
  /** @param {MessageEvent<{order: keyof typeof ORDERS, ids: string[]}>} event */
  port1.onmessage = ({ data }) => ORDERS[data.order](data.ids);
  window.top?.postMessage(scriptName, "*", [port2]);
}

/** @param {MessageEvent} event */
function hearIframe(event) {
  if (event.data !== scriptName) return;
  event.stopImmediatePropagation(); // only listeners older than the script hear it
  for (const frame of iframes.keys()) {
    if (frame.closed) iframes.delete(frame);
  }
  if (event.source && event.ports[0]) iframes.set(/** @type {Window} */ (event.source), event.ports[0]);
}
