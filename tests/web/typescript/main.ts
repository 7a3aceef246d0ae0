import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

declare const process: { argv: string[] };
const client = createClient<paths>({ baseUrl: process.argv[2] });

const fit = await client.POST("/fit", { body: { X: [[0], [0], [2], [2]], y: [0, 1, 3, 4] } });
if (!fit.data || "groups" in fit.data) throw new Error(fit.error?.detail);

const predicted = await client.POST("/predict", { body: { model: fit.data.model, X: [[1], [2]], interval: "confidence" } });
if (!predicted.data || typeof predicted.data === "string") throw new Error(predicted.error?.detail);

const refused = await client.POST("/fit", { body: { X: [1, 2, 3], y: [1] } });
console.log(JSON.stringify({ predictions: predicted.data.predictions, refusal: refused.error?.code }));
