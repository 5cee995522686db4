/** Refuses a file that is too large before it is sent. */
document.addEventListener("change", ({ target }) => {
  const most = Number(target.dataset.mostBytes);
  if (!most) return;
  const megabytes = (bytes) => Math.ceil(bytes / 2 ** 20);
  const size = target.files[0]?.size ?? 0;
  target.setCustomValidity(size > most ? `This file has ${megabytes(size)} MB, and the limit is ${megabytes(most)} MB.` : "");
  target.reportValidity();
});
