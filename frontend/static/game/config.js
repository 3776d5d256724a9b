// The page's configuration from the server, and the campaign's texts.

export const config = JSON.parse(document.getElementById("config").textContent);
export const contributorUrl = `/api/v1/campaigns/${config.campaign}/me/`;

export function getText(key, values = {}) {
  return config.texts[key].replace(
    /\{(\w+)\}/g,
    (placeholder, name) => values[name] ?? placeholder,
  );
}

/** Return the campaign's text for `error.code`. */
export function formatError(error) {
  const key = `error_${error.code}`;
  return getText(key in config.texts ? key : "error_unknown", config.limits);
}
