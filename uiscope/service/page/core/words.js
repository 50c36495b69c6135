// How numbers and ids read.

const PLATFORMS = new Map(Object.entries({ ios: "iOS", ipados: "iPadOS", android: "Android", unknown: "" }));

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const platformName = (platform) => PLATFORMS.get(platform) ?? platform;
export const screenName = (file) => file.replace(/\.\w+$/, "");

export function splitId(id) {
  const [app, platform, version] = id.split("/");
  return { app, platform, version };
}

export const appName = ({ set, metadata }) => metadata?.name || splitId(set).app;

/** "iOS · 8.7", without the parts that the catalogue never gave. */
export function release(id) {
  const { platform, version } = splitId(id);
  return dotted(platformName(platform), version !== "0" && version);
}
