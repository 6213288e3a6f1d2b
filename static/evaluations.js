// The server refuses a body past 8 MiB before any page could say why, so say it here.
const MOST_BYTES = 8 * 2 ** 20 - 2 ** 16;
const TOO_LARGE = "Together the files are larger than 8 MiB. Gzip or split the log, or use the argusweb command.";

document.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  const inputs = [...target.form.querySelectorAll("[type=file]")];
  const bytes = inputs.flatMap((input) => [...input.files]).reduce((sum, file) => sum + file.size, 0);
  inputs.forEach((input) => input.setCustomValidity(""));
  if (bytes <= MOST_BYTES) return;
  const chosen = target.files.length ? target : inputs.find((input) => input.files.length);
  chosen.setCustomValidity(TOO_LARGE);
  chosen.reportValidity();
});
