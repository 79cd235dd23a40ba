import * as core from "@actions/core";
import { context, getOctokit } from "@actions/github";

// By its own name, as some Actions call it.
const octokit = getOctokit(core.getInput("github-token"), { baseUrl: "https://api.github.com" });
await octokit.rest.issues.createComment({ ...context.repo, issue_number: context.issue.number, body: `Done, after ${core.getState("stages")}.` });
