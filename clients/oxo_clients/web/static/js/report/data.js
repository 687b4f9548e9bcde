// @ts-check
// A report's data. A page at a file:// address cannot use `fetch`, so the data is either in the
// page or in classic scripts beside it.

/** @returns {any} the JSON that the page itself holds */
export const pageData = () => JSON.parse(document.getElementById("data")?.textContent ?? "null");

/**
 * @param {string} packed JSON that was compressed with gzip, in base64
 * @returns {Promise<any>}
 */
export function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

/**
 * Loads a data file, which is a script that leaves packed JSON on its own element.
 * @param {string} path
 * @returns {Promise<any>}
 */
export function loadFile(path) {
  const script = document.createElement("script");
  script.nonce = document.getElementById("data")?.nonce;
  script.src = path;
  return new Promise((resolve, reject) => {
    script.onload = script.onerror = () => {
      script.remove();
      const { packed } = script.dataset;
      const advice = "If the report has been written again, reload the page";
      if (packed) resolve(unpack(packed));
      else reject(new Error(`the file ${path} cannot be loaded. ${advice}`));
    };
    document.head.append(script);
  });
}
