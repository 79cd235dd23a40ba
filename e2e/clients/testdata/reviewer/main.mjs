import { randomUUID } from "node:crypto";
import * as core from "@actions/core";
import { context, getOctokit } from "@actions/github";

/** @param {string} patch @returns {Promise<string>} what the model makes of it */
async function ask(patch) {
  const response = await fetch(`${process.env.ANTHROPIC_BASE_URL}/v1/messages`, {
    method: "POST",
    headers: { "x-api-key": core.getInput("anthropic-api-key", { required: true }), "anthropic-version": "2023-06-01", "content-type": "application/json" },
    body: JSON.stringify({ model: "claude-test", max_tokens: 100, messages: [{ role: "user", content: patch }] }),
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).content[0].text;
}

const session = randomUUID();
core.setSecret(session);
core.info(`session ${session}`);

const octokit = getOctokit(core.getInput("github-token"));
const pull = { ...context.repo, pull_number: context.issue.number };
const files = await core.group("Reading", () => octokit.paginate(octokit.rest.pulls.listFiles, pull));
await octokit.rest.pulls.createReview({
  ...pull,
  event: "COMMENT",
  body: `A ${core.getInput("tone")} review of ${context.payload.pull_request.title}.`,
  comments: [{ path: files[0].filename, line: 2, body: await ask(files[0].patch) }],
});

core.warning("Look here", { file: files[0].filename, startLine: 2 });
core.setOutput("files", files.map((file) => file.filename).join("\n"));
core.saveState("stages", `${core.getState("stages")} and main`);
await core.summary.addHeading("Reviewed").write();
