package rules

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/fumehood/fumehood/redact/internal/pattern"
)

// The characters of which tokens are made.
const (
	hex     = `[0-9a-fA-F]`
	hexDash = `[0-9a-fA-F-]`
	alnum   = `[A-Za-z0-9]`
	urlSafe = `[\w-]`
	base64  = `[A-Za-z0-9+/]`
	mixed   = `[\w+/-]`  // either kind of base64
	dotted  = `[\w.+/-]` // several such parts
)

// A prefixed token is known by how it begins, whatever stands around it.
type prefixed struct {
	id       string
	prefixes string // separated by spaces
	class    string
	// least is the fewest characters after the prefix. Makers change lengths,
	// so it is only as high as it takes to tell the token from other text.
	least int
}

func (p prefixed) source() source {
	keywords := strings.Fields(p.prefixes)
	quoted := make([]string, len(keywords))
	for i, prefix := range keywords {
		if quoted[i] = regexp.QuoteMeta(prefix); pattern.IsWord(prefix[0]) {
			quoted[i] = `\b` + quoted[i]
		}
	}
	// A full stop at the end is the sentence's.
	body := fmt.Sprintf(`%s{%d,}%s`, p.class, p.least-1, strings.Replace(p.class, ".", "", 1))
	if strings.Contains(p.class, "+") {
		body += `={0,2}`
	}
	return source{ID: p.id, Regex: `(?:` + strings.Join(quoted, "|") + `)` + body, Keywords: keywords, Entropy: 2.5, Kind: byPrefix}
}

// prefixedTokens has the id of one of gitleaks' rules where it widens that rule.
var prefixedTokens = []prefixed{
	// Forges and CI
	{"github-pat", "ghp_", alnum, 20},
	{"github-oauth", "gho_", alnum, 20},
	{"github-app-token", "ghu_", alnum, 20},
	{"github-refresh-token", "ghr_", alnum, 20},
	{"github-fine-grained-pat", "github_pat_", `\w`, 30},
	{"github-installation-token", "ghs_", `[\w.-]`, 20},
	{"gitlab-pat", "glpat-", `[\w.-]`, 18},
	{"gitlab-token", "glrt- glrtr- gldt- glcbt- glptt- glft- glimt- gloas- glsoat- glagent- glffct- glwt-", `[\w.-]`, 20},
	{"bitbucket-token", "BBDC-", `[\w+/=]`, 24},
	{"atlassian-api-token", "ATAT ATCTT", `[\w=-]`, 80},
	{"bitbucket-app-password", "ATBB", alnum, 28},
	{"circleci-token", "CCIPAT_ CCIPRJ_", `\w`, 30},
	{"buildkite-token", "bkua_ bkaa_ bkaj_ bkar_ bkct_ bkpt_ bkpat_ bkps_", `[\w.-]`, 24},
	{"bitrise-token", "bitpat_ bitwat_", urlSafe, 30},
	{"mergify-key", "mergify_application_key_", urlSafe, 24},
	{"sonar-token", "squ_ sqp_ sqa_", hex, 32},
	{"sonar-token", "sqco_", alnum, 32},
	{"sourcegraph-token", "sgp_ sgd_ slk_", hex, 40},
	{"chromatic-token", "chpt_", hex, 12},
	{"depot-token", "depot_org_ depot_project_", alnum, 32},
	{"nx-cloud-token", "nxc_", urlSafe, 40},
	{"endor-labs-key", "endr+", urlSafe, 14},
	{"aikido-token", "AIK_CI_ AIK_SECRET_ AIK_RUNTIME_", `\w`, 20},
	{"socket-token", "sktsec_", urlSafe, 24},
	{"snyk-token", "snyk_uat. snyk_sat.", dotted, 30},
	{"dependency-track-key", "odt_", `\w`, 32},

	// Packages and images
	{"npm-access-token", "npm_", alnum, 24},
	{"pypi-upload-token", "pypi-AgE", urlSafe, 40},
	{"rubygems-api-token", "rubygems_", hex, 24},
	{"jsr-token", "jsrp_ jsrw_ jsrd_", alnum, 24},
	{"cloudsmith-key", "csa_", alnum, 30},
	{"artifactory-api-key", "AKCp", alnum, 50},
	{"artifactory-reference-token", "cmVmdGtu", alnum, 40},
	{"docker-token", "dckr_pat_ dckr_oat_ dckr_jti_", urlSafe, 20},
	{"docker-swarm-token", "SWMTKN-1- SWMKEY-1-", mixed, 32},
	{"prefix-dev-token", "pfx_", alnum, 32},
	{"open-vsx-token", "ovsxat_ ovsxp_", hexDash, 32},
	{"thunderstore-token", "tss_", urlSafe, 20},

	// Models and agents
	{"anthropic-token", "sk-ant-", urlSafe, 32},
	{"openai-key", "sk-proj- sk-svcacct- sk-admin- sk-None- sk-service-", urlSafe, 32},
	{"openrouter-key", "sk-or-v1-", alnum, 32},
	{"minimax-key", "sk-api- sk-cp-", urlSafe, 60},
	{"kimi-key", "sk-kimi-", alnum, 32},
	{"langfuse-key", "sk-lf-", hexDash, 32},
	{"gemini-key", "AQ.Ab8", urlSafe, 32},
	{"aws-bedrock-key", "bedrock-api-key-", base64, 40},
	{"groq-key", "gsk_", alnum, 32},
	{"xai-key", "xai-", urlSafe, 48},
	{"cerebras-key", "csk-", alnum, 32},
	{"together-key", "tgp_v1_", urlSafe, 24},
	{"fireworks-key", "fw_3Z", alnum, 18},
	{"perplexity-api-key", "pplx-", alnum, 32},
	{"replicate-token", "r8_", alnum, 30},
	{"nvidia-key", "nvapi-", urlSafe, 32},
	{"huggingface-token", "hf_", alnum, 30},
	{"langsmith-key", "lsv2_pt_ lsv2_sk_", `\w`, 24},
	{"llama-cloud-key", "llx-", alnum, 32},
	{"pinecone-key", "pcsk_", `\w`, 32},
	{"wandb-key", "wandb_v1_", `\w`, 32},
	{"cartesia-key", "sk_car_", `\w`, 18},
	{"devin-key", "apk_user_ apk_", base64, 64},
	{"devin-key", "cog_", alnum, 40},
	{"cursor-key", "crsr_", alnum, 32},
	{"tavily-key", "tvly-", urlSafe, 24},
	{"jina-key", "jina_", urlSafe, 48},
	{"e2b-key", "e2b_ sk_e2b_", hex, 32},
	{"apify-token", "apify_api_", alnum, 24},
	{"runpod-key", "rpa_", alnum, 30},

	// Clouds, hosting and networks
	{"google-oauth-token", "ya29.", `[\w.-]`, 30},
	{"google-oauth-token", "GOCSPX-", urlSafe, 20},
	{"google-oauth-token", "1//0", urlSafe, 40},
	{"alibaba-access-key-id", "LTAI", alnum, 16},
	{"alibaba-session-token", "CAIS", mixed, 200},
	{"tencent-secret-id", "AKID", alnum, 32},
	{"cloudflare-token", "cfut_ cfat_ cfk_", alnum, 32},
	{"cloudflare-tunnel-token", "eyJhIjoi", base64, 100},
	{"digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", hex, 32},
	{"heroku-api-key-v2", "HRKU-", urlSafe, 32},
	{"flyio-access-token", "fm2_ fm1r_ fm1a_", mixed, 60},
	{"netlify-token", "nfp_ nfc_ nfo_ nfu_ nfb_", alnum, 30},
	{"vercel-token", "vcp_ vci_ vca_ vcr_ vck_", urlSafe, 32},
	{"vercel-blob-token", "vercel_blob_rw_", `\w`, 24},
	{"render-key", "rnd_", alnum, 24},
	{"deno-token", "ddp_ ddo_", alnum, 30},
	{"val-town-token", "vtwn_", urlSafe, 20},
	{"upcloud-token", "ucat_", alnum, 22},
	{"exoscale-key", "EXO", alnum, 24},
	{"ionic-token", "ion_", alnum, 40},
	{"pulumi-api-token", "pul-", hex, 32},
	{"tailscale-key", "tskey-", urlSafe, 24},
	{"zuplo-key", "zpka_", `\w`, 24},
	{"unkey-key", "unkey_", alnum, 20},

	// Stores of secrets
	{"vault-token", "hvs. hvb. hvr.", urlSafe, 24},
	{"doppler-token", "dp.pt. dp.st. dp.ct. dp.sa. dp.said. dp.scim. dp.audit.", `[\w.-]`, 32},
	{"1password-service-account-token", "ops_eyJ", mixed, 60},
	{"age-secret-key", "AGE-SECRET-KEY-1 AGE-SECRET-KEY-PQ-1", alnum, 40},

	// Databases
	{"supabase-key", "sbp_ sb_secret_", urlSafe, 24},
	{"neon-key", "napi_", alnum, 48},
	{"neon-password", "npg_", alnum, 12},
	{"aiven-password", "AVNS_", urlSafe, 16},
	{"planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", `[\w.-]`, 24},
	{"cockroachdb-key", "CCDB1_", `\w`, 32},
	{"mongodb-atlas-secret", "mdb_sa_sk_", urlSafe, 24},
	{"datastax-token", "AstraCS:", `[\w:]`, 20},
	{"elastic-key", "essu_", mixed, 40},
	{"xata-key", "xau_", alnum, 30},
	{"dbt-token", "dbtc_ dbtu_", urlSafe, 32},

	// Monitoring and feature flags
	{"grafana-api-key", "eyJrIjoi", base64, 40},
	{"grafana-cloud-api-token", "glc_", base64, 32},
	{"grafana-service-account-token", "glsa_", `\w`, 24},
	{"sentry-token", "sntrys_ sntryu_ sntrya_ sntryi_", mixed, 32},
	{"new-relic-key", "NRAK- NRII- NRIQ- NRAA- NRRA-", urlSafe, 24},
	{"dynatrace-token", "dt0c01. dt0s01. dt0s02. dt0s08. dt0s16.", `[\w.]`, 40},
	{"honeycomb-key", "hcaik_ hcxik_ hcbik_ hcamk_ hcxmk_", `[\w:]`, 40},
	{"axiom-token", "xaat- xapt-", hexDash, 32},
	{"logfire-token", "pylf_v1_ pylf_v2_", urlSafe, 32},
	{"posthog-key", "phx_ phc_ phs_", urlSafe, 36},
	{"rootly-key", "rootly_", hex, 32},
	{"segment-token", "sgp_", alnum, 48},
	{"configcat-key", "configcat-sdk-1/", `[\w/-]`, 32},
	{"devcycle-key", "dvc_server_ dvc_client_ dvc_mobile_", urlSafe, 8},
	{"wakatime-key", "waka_", urlSafe, 32},

	// Messages and work
	{"slack-token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp- xwfp-", urlSafe, 24},
	{"slack-cookie", "xoxd-", `[\w%+/\\-]`, 40},
	{"sendinblue-api-token", "xkeysib- xsmtpsib-", urlSafe, 40},
	{"mailersend-token", "mlsn.", alnum, 30},
	{"onesignal-key", "os_v2_app_ os_v2_org_", alnum, 40},
	{"gc-notify-key", "gcntfy-", urlSafe, 60},
	{"linear-api-key", "lin_api_ lin_oauth_", alnum, 24},
	{"notion-api-token", "ntn_", alnum, 32},
	{"figma-token", "figd_ figu_ figo_", urlSafe, 24},
	{"canva-secret", "cnvca", urlSafe, 40},
	{"miro-token", "eyJtaXJv", urlSafe, 30},
	{"postman-api-token", "PMAK- PMAT-", urlSafe, 24},
	{"contentful-token", "CFPAT-", urlSafe, 32},
	{"hubspot-token", "pat-na1- pat-na2- pat-eu1-", hexDash, 32},
	{"nylas-key", "nyk_", `\w`, 40},
	{"workato-token", "wrka", `[\w.-]`, 90},
	{"pinterest-token", "pina_ pinr_", urlSafe, 20},
	{"lichess-token", "lip_", `\w`, 16},
	{"samsara-token", "samsara_api_", alnum, 20},

	// Payments and identity
	{"stripe-access-token", "sk_live_ sk_test_ rk_live_ rk_test_ sk_org_", base64, 20},
	{"stripe-webhook-secret", "whsec_", base64, 24},
	{"shopify-token", "shpat_ shpca_ shppa_ shpss_ shptka_", hex, 24},
	{"square-secret", "sq0csp- sq0atp-", urlSafe, 22},
	{"paddle-key", "pdl_live_apikey_ pdl_sdbx_apikey_ pdl_ntfset_", `\w`, 32},
	{"polar-token", "polar_at_ polar_oat_ polar_pat_ polar_rt_", urlSafe, 20},
	{"asaas-token", "$aact_", `[\w:=-]`, 24},
	{"mercury-token", "mercury_production_ mercury_sandbox_", `\w`, 32},
	{"midtrans-key", "Mid-server- Mid-client-", urlSafe, 10},
	{"ramp-secret", "ramp_sec_", alnum, 32},
	{"xendit-key", "xnd_production_ xnd_development_", alnum, 32},
	{"onfido-token", "api_live. api_live_us. api_live_ca. api_sandbox.", `[\w.-]`, 20},
	{"persona-key", "persona_production_ persona_sandbox_", urlSafe, 20},
	{"proof-key", "prf_", urlSafe, 20},
}
