import * as core from "@actions/core";

core.saveState("stages", "pre");
