// Keeps the reader's place in the address, as #frame=120&task=cloth.kernel&view=100-200&zoom=2.

const ADDRESS_PAUSE = 100; // ms. Browsers ignore a page that changes its address more often.

class Address {
  read() {
    const fields = new URLSearchParams(location.hash.slice(1));
    const number = (text) => (text && Number.isFinite(Number(text)) ? Number(text) : undefined);
    const [first, last] = (fields.get("view") ?? "").split("-").map(number);
    return { frame: number(fields.get("frame")), task: fields.get("task"), first, last, zoom: number(fields.get("zoom")) };
  }

  write(fields) {
    this.replaces = location.hash;
    this.pending = `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== null))}`;
    if (!this.timer) this.flush();
  }

  flush() {
    this.timer = this.pending && setTimeout(() => this.flush(), ADDRESS_PAUSE);
    // An address that the reader has gone to meanwhile prevails, though its event has yet to come.
    if (this.pending && location.hash === this.replaces) history.replaceState(null, "", this.pending);
    this.pending = null;
  }
}
