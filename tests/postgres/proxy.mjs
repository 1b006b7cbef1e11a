// A TCP proxy on loopback in front of the test's own PostgreSQL, which fails as networks do.
import { once } from "node:events";
import net from "node:net";

export class FaultyProxy {
  /** What becomes of new connections: `forward`, `refuse` or `stall`. */
  newConnections = "forward";
  /** The open connections, oldest first. */
  links = new Set();
  #server = net.createServer({ noDelay: true, allowHalfOpen: true }, (near) => this.#connect(near));
  #target;
  #delayMs;

  /** `delayMs` holds each chunk back, each way. */
  static async start(url, { delayMs = 0 } = {}) {
    const proxy = new FaultyProxy();
    [proxy.#target, proxy.#delayMs] = [new URL(url), delayMs];
    await once(proxy.#server.listen(0, "127.0.0.1"), "listening");
    proxy.url = Object.assign(new URL(url), { port: proxy.#server.address().port }).href;
    return proxy;
  }

  #connect(near) {
    near.on("error", () => {});
    if (this.newConnections === "refuse") return near.resetAndDestroy();
    const far = net.connect({ host: "127.0.0.1", port: this.#target.port, noDelay: true }).on("error", () => {});
    const link = { near, far, isStalled: this.newConnections === "stall", stallsAfter: undefined };
    const later = (work) => (this.#delayMs ? setTimeout(work, this.#delayMs) : work());
    const forward = (from, to) => {
      from.on("data", (data) => {
        if (link.isStalled) return;
        later(() => to.write(data));
        if (from === near && link.stallsAfter?.(data)) link.isStalled = true;
      });
      // A stalled link does not even pass on that one side has closed.
      for (const event of ["end", "close"]) from.on(event, () => link.isStalled || later(() => to.destroySoon()));
    };
    forward(near, far);
    forward(far, near);
    this.links.add(link);
    far.on("close", () => link.isStalled || this.links.delete(link));
  }

  /** Stops forwarding on the open connections, without telling either side. */
  stall() {
    for (const link of this.links) link.isStalled = true;
  }

  /** Stalls the one connection on which the client next sends `text`, once that has been passed on. */
  stallAfter(text) {
    let isArmed = true;
    for (const link of this.links) {
      link.stallsAfter = (data) => {
        if (!isArmed || !data.includes(text)) return false;
        isArmed = false;
        return true;
      };
    }
  }

  reset() {
    for (const { near, far } of this.links) {
      near.resetAndDestroy();
      far.destroy();
    }
    this.links.clear();
  }

  close() {
    this.reset();
    this.#server.close();
  }
}
