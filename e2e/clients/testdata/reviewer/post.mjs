import * as core from "@actions/core";
import { context, getOctokit } from "@actions/github";

const octokit = getOctokit(core.getInput("github-token"), { baseUrl: core.getInput("api-url") || context.apiUrl });
await octokit.rest.issues.createComment({ ...context.repo, issue_number: context.issue.number, body: `Done, after ${core.getState("stages")}.` });
