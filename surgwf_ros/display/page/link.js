// Requests to the display's server.

const RETRY_MS = 500;

export function request(path, timeoutMs, options = {}) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? "";
  const abort = new AbortController();
  setTimeout(() => abort.abort(), timeoutMs);
  const headers = { ...options.headers };
  if (token) headers.Authorization = `Bearer ${encodeURIComponent(token)}`;
  return fetch(`api/${path}`, { ...options, headers, signal: abort.signal });
}

export const beforeRetry = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));
