// A thing's figures in words. They are a `Figures`, or an entry of the summary.

const estimateOf = ({ ns, sharedNs }) => `${sharedNs > 0 ? "~" : ""}${duration(ns)}`;

const boundOf = (figures) => (figures.isComputeBound ? "compute" : "memory");

const peakOf = (figures) =>
  figures.peakShare > 0 ? `${fixed(100 * figures.peakShare, 0)}% ${boundOf(figures)}` : "";

/** [heading, member of the figures, text(figures)] */
const RATES = [
  ["FLOP/s", "flopsRate", (figures) => amount(figures.flopsRate)],
  ["Bytes/s", "bytesRate", (figures) => amount(figures.bytesRate)],
  ["Of peak", "peakShare", peakOf],
];
