// Under file:// a browser shows a text file instead of saving it, and a page may not fetch one.
// It may load a script, so each download has a twin that hands its bytes to saveDownload.
function saveDownload(name, base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a.download");
  if (link && link.protocol === "file:") {
    event.preventDefault();
    document.head.append(Object.assign(document.createElement("script"), { src: `${link.href}.js` }));
  }
});
