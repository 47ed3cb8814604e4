// A page's security policy names the hosts of its own posters, and stays as it is while the page changes in place.
// So when a change brings a poster from another host, the page is loaded anew.

const hostOf = (address) => URL.canParse(address) && (new URL(address).host || "data");
const posterHosts = () => [...document.querySelectorAll("img.poster")].map((poster) => hostOf(poster.src));
const allowed = new Set(posterHosts());

document.addEventListener("securitypolicyviolation", () => {
  if (posterHosts().some((host) => !allowed.has(host))) location.reload();
});
