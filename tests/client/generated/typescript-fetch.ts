// A program on the client that OpenAPI Generator writes for typescript-fetch.
import { Configuration, DefaultApi, ResponseError } from "./client/index.js";

declare const process: { argv: string[] };
const api = new DefaultApi(new Configuration({ basePath: process.argv[2] }));

async function main() {
  const { coefficients, model } = await api.fit({ fitRequest: { x: [[0], [0], [2], [2]], y: [0, 1, 3, 4] } });
  const { predictions } = await api.predict({ predictRequest: { model, x: [[1], [2]] } });

  const table = { x: [0, 0, 2, 2, 5], y: [0, 1, 3, 4, 5], g: ["a", "a", "a", "a", "b"] };
  const grouped = await api.fit({ fitRequest: { data: table, formula: "y ~ x", by: ["g"] } });
  const groups = grouped.groups?.map((group) => group.coefficients ?? group.error?.code);

  const refused = await api
    .fit({ fitRequest: { x: [1, 2, 3], y: [1] } })
    .catch((error: ResponseError) => error.response.json());
  console.log(JSON.stringify({ coefficients, predictions, groups, refusal: refused.code }));
}
main();
