// A back end's calls to okm, with the types that openapi-typescript makes from the server's /openapi.json.
import { randomUUID } from "node:crypto";
import createClient from "openapi-fetch";
import type { components, paths } from "./okm.js";

type Schemas = components["schemas"];

const okm = createClient<paths>({
  baseUrl: process.env.OKM_URL ?? "http://127.0.0.1:8000",
  headers: { Authorization: `Bearer ${process.env.OKM_TOKEN}` },
  fetch: (request) => fetch(request, { signal: AbortSignal.timeout(60_000) }),
});

/** The answer to a call. A refusal is thrown with okm's own explanation. */
async function answered<Data>(call: Promise<{ data?: Data; error?: Schemas["Problem"] }>): Promise<Data> {
  const { data, error } = await call;
  if (data === undefined) throw new Error(error?.detail ?? "okm gave no answer");
  return data;
}

const films: Schemas["ItemInput"][] = [
  { id: "reef", title: "Deep Reef", service: "Films", duration_seconds: "1:30:00", genre: ["nature"] },
  { id: "tundra", title: "Tundra", service: "Films", duration_seconds: 5100, genre: ["nature"] },
  { id: "heist", title: "The Heist", service: "Films", genre: ["crime"] },
];
await answered(okm.PUT("/api/v1/items", { body: films }));

// With an id, an event counts once however often it is sent.
const event: Schemas["EventInput"] = { id: randomUUID(), user: "kim", item: "reef", action: "like", place: "home" };
for (const attempt of ["sent", "sent again"]) {
  const { accepted, duplicates } = await answered(okm.POST("/api/v1/events", { body: event }));
  console.log(`${attempt}: ${accepted} accepted, ${duplicates} duplicates`);
}

const answer = await answered(
  okm.POST("/api/v1/recommendations/contents", {
    body: { user: "kim", service: "Films", only: { genre: "nature" }, context: { place: "home" }, limit: 5 },
  }),
);
for (const { title, score, reasons } of answer.results) {
  console.log(`${title} (${score.toFixed(2)}): ${reasons[0]?.text}`);
}

const home = await answered(okm.GET("/api/v1/home", { params: { query: { user: "kim", context: { place: "home" } } } }));
console.log(`home page for place ${home.situation.place}: ${home.rows.map((row) => row.title).join(", ")}`);

const { error } = await okm.GET("/api/v1/item", { params: { query: { item: "no-such-film" } } });
console.log(`${error?.status}: ${error?.detail}`);
