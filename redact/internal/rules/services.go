package rules

import "strings"

// A service's key has no mark of its own, and is known by the service's name
// in the name that it is assigned to.
type service struct {
	id    string
	names string // separated by spaces
	value string // how the key begins, at the least
}

const (
	// assigned is the rest of a name, and an operator. A comma is one only between quotes.
	assigned = `[\w .-]{0,40}(?:["'\]]{0,2}[ \t]{0,24}(?::?=>?|\?=|\|\||[:>])[ \t]{0,24}["'\x60]?|["'],[ \t]?["'])`
	uuid     = hex + `{8}-` + hexDash + `{27}`
)

func (s service) source() source {
	keywords := strings.Fields(s.names)
	return source{ID: s.id, Regex: `(?i:` + alternatives(s.names) + `)` + assigned + `((?:` + s.value + `)(?:[\w.:+/-]*[\w+/-])?={0,2})`, Keywords: keywords, Entropy: 2.5, Kind: byService}
}

var services = []service{
	{"abuseipdb-key", "abuseipdb", hex + `{64}`},
	{"airtable-token", "airtable", alnum + `+\.v1\.`},
	{"aiven-token", "aiven", `[\w+/=]{100}`},
	{"alibaba-secret", "alibaba aliyun", alnum + `{30}|CAIS[\w+/=-]{20,}`},
	{"amplitude-key", "amplitude", hex + `{32}`},
	{"apollo-key", "apollo", urlSafe + `{22}|(?:service|user):[\w.-]+:` + urlSafe + `{20}`},
	{"assemblyai-key", "assemblyai", alnum + `{32}`},
	{"auth0-secret", "auth0", urlSafe + `{64}`},
	{"bitly-token", "bitly", hex + `{40}`},
	{"bitrise-token", "bitrise", urlSafe + `{60}`},
	{"box-token", "box_ box- boxtoken boxkey boxapi boxaccess", alnum + `{32}`},
	{"browserstack-key", "browserstack", alnum + `{20}`},
	{"checkout-key", "checkout", `sk_` + urlSafe + `{26}`},
	{"circleci-token", "circleci", hex + `{40}`},
	{"civo-key", "civo", alnum + `{48}`},
	{"clickup-token", "clickup", `pk_\w{32}`},
	{"cloudinary-secret", "cloudinary", urlSafe + `{27}`},
	{"codecov-token", "codecov", `[A-Za-z0-9-]{36}`},
	{"configcat-key", "configcat", urlSafe + `{22}/`},
	{"couchbase-key", "couchbase capella", base64 + `{60}`},
	{"coveralls-token", "coveralls", urlSafe + `{32}`},
	{"cursor-key", "cursor", `key_` + hex + `{32}`},
	{"data-gov-key", "data.gov data_gov datagov", alnum + `{40}`},
	{"databento-key", "databento", `db-` + alnum + `{24}`},
	{"datadog-key", "datadog dd_api_key dd_app_key", `[A-Za-z0-9-]{32}`},
	{"deepgram-key", "deepgram", hex + `{32}`},
	{"disqus-key", "disqus", alnum + `{64}`},
	{"ebay-secret", "ebay", `(?:PRD|SBX)-` + hexDash + `{24}`},
	{"elevenlabs-key", "elevenlabs xi-api-key", `(?:sk_)?` + hex + `{32}`},
	{"etsy-key", "etsy x-api-key", alnum + `{24}:`},
	{"exoscale-secret", "exoscale", urlSafe + `{40}|EXO` + alnum + `{24}`},
	{"fal-key", "fal_key fal-key fal_api fal-api fal_ai fal-ai fal.ai falai", uuid + `:`},
	{"figma-token", "figma", hexDash + `{40}`},
	{"fullstory-key", "fullstory fs_api", `(?:na|eu)1\.` + base64 + `{20}`},
	{"gitea-token", "gitea forgejo codeberg", hex + `{40}`},
	{"greptile-key", "greptile", base64 + `{48}`},
	{"gumroad-token", "gumroad", urlSafe + `{43}`},
	{"hetzner-token", "hetzner hcloud", alnum + `{64}`},
	{"honeycomb-key", "honeycomb", alnum + `{22}`},
	{"hunter-key", "hunter", hex + `{40}`},
	{"ibm-cloud-key", "ibm", urlSafe + `{42}`},
	{"influxdb-token", "influx", mixed + `{80}`},
	{"infomaniak-token", "infomaniak", urlSafe + `{60}`},
	{"instantly-key", "instantly", base64 + `{60}`},
	{"jumpcloud-key", "jumpcloud", `\w{40}`},
	{"kagi-key", "kagi", urlSafe + `{11}\.` + urlSafe + `{32}`},
	{"kimi-key", "kimi moonshot", `sk-` + urlSafe + `{32}`},
	{"klaviyo-key", "klaviyo", `pk_\w{32}`},
	{"lark-secret", "lark feishu", alnum + `{32}`},
	{"lighton-key", "lighton paradigm", urlSafe + `{40}`},
	{"linode-token", "linode", hex + `{64}`},
	{"mem0-key", "mem0", `m0-` + alnum + `{24}`},
	{"miro-secret", "miro", alnum + `{32}`},
	{"mistral-key", "mistral codestral", alnum + `{32}`},
	{"mux-secret", "mux_ mux- mux.token mux.access muxtoken muxaccess", base64 + `{72}`},
	{"ngrok-token", "ngrok", `\w{43}`},
	{"nytimes-key", "nytimes new-york-times newyorktimes", `[\w=-]{32}`},
	{"ollama-key", "ollama", hex + `{32}\.`},
	{"openweather-key", "openweather pyowm", alnum + `{32}`},
	{"opsgenie-key", "opsgenie", uuid},
	{"ovh-secret", "ovh", `[A-Za-z0-9-]{32}`},
	{"pagerduty-key", "pagerduty", `[\w+-]{20}`},
	{"paypal-secret", "paypal", `[\w.-]{64}`},
	{"pinecone-key", "pinecone", uuid},
	{"plivo-token", "plivo", urlSafe + `{40}`},
	{"polymarket-key", "polymarket poly_ poly-", uuid + `|0x` + hex + `{64}|` + mixed + `{43}=`},
	{"postmark-token", "postmark", uuid},
	{"rainforest-key", "rainforest", `(?:sbx_)?apikey_` + hex + `{32}`},
	{"razorpay-secret", "razorpay", alnum + `{24}`},
	{"retell-key", "retell", `key_` + hex + `{24}`},
	{"sauce-labs-key", "saucelabs sauce_", uuid},
	{"scaleway-key", "scaleway scw_ scw-", uuid},
	{"snowflake-token", "snowflake sf_token", `[\w.-]{100}`},
	{"sslmate-key", "sslmate", `\w{36}`},
	{"telnyx-key", "telnyx", `KEY` + urlSafe + `{40}`},
	{"upstage-key", "upstage", `up_` + alnum + `{24}|` + alnum + `{32}`},
	{"upstash-token", "upstash", mixed + `{32}`},
	{"vercel-token", "vercel", alnum + `{24}`},
	{"virustotal-key", "virustotal", hex + `{64}`},
	{"voyage-key", "voyage", `(?:pa|al)-` + urlSafe + `{32}`},
	{"vultr-key", "vultr", alnum + `{36}`},
	{"wakatime-key", "wakatime waka_time waka-time", uuid},
	{"wandb-key", "wandb weightsandbiases", hex + `{40}`},
	{"weatherstack-key", "weatherstack", alnum + `{32}`},
	{"wiz-secret", "wiz_ wiz- wiz. wizclient wizsecret wiztoken", alnum + `{64}`},
	{"woocommerce-secret", "woocommerce woo_ woo-", `cs_` + hex + `{32}`},
	{"zai-key", "zai_ zai- z_ai z.ai zhipu glm_ glm- zlm_", hex + `{32}\.`},
	{"zoho-token", "zoho", hex + `{42}|100\d\.` + hex + `{32}`},
}
