// Requests to rtdet label. A failure becomes an Error whose message is meant for the user.
const token = document.querySelector("meta[name=token]").content;

export async function get(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("rtdet label is no longer running; start it again to go on");
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

export async function post(path, request = {}) {
  const headers = { "Content-Type": "application/json", "X-Token": token };
  return (await get(path, { method: "POST", headers, body: JSON.stringify(request) })).result;
}

export const pictureUrl = (position) => `/frames/${position}.jpg`;
