package redact

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// drawn is as random as a real token: it may have no digit, or hold a word.
func drawn(rng *rand.Rand, alphabet string, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[rng.IntN(len(alphabet))]
	}
	return string(b)
}

const hexDigits = "0123456789abcdef"

// fill draws the parts of a template: Ⓐ and Ⓑ have 8 letters and digits, Ⓥ 20,
// Ⓛ 64, and Ⓗ 32 hex digits. What stands between ‹ and › is secret. It returns
// the text, and what must be left of it.
func fill(rng *rand.Rand, template string) (text, left string) {
	text = strings.NewReplacer("Ⓐ", drawn(rng, alnum, 8), "Ⓑ", drawn(rng, alnum, 8), "Ⓥ", drawn(rng, alnum, 20),
		"Ⓛ", drawn(rng, alnum, 64), "Ⓗ", drawn(rng, hexDigits, 32)).Replace(template)
	for rest := text; rest != ""; {
		before, secret, found := strings.Cut(rest, "‹")
		if left += before; found {
			left += "█"
		}
		_, rest, _ = strings.Cut(secret, "›")
	}
	return strings.NewReplacer("‹", "", "›", "").Replace(text), left
}

func withBlocks(text string) string {
	for {
		before, mask, found := strings.Cut(text, "[REDACTED:")
		if !found {
			return text
		}
		_, after, _ := strings.Cut(mask, "]")
		text = before + "█" + after
	}
}

// expectMasks fills each line of templates many times. One drawing in a hundred may read as words.
func expectMasks(t *testing.T, path string, templates ...string) {
	t.Helper()
	r := New()
	for _, template := range templates {
		rng, wrong, example := seeded(), 0, ""
		for range 100 {
			text, want := fill(rng, template+"\n")
			got, _ := r.Redact(text, WithPath(path))
			if again, _ := r.Redact(got.String()); withBlocks(got.String()) != want || again != got {
				wrong, example = wrong+1, fmt.Sprintf("%q became %q, and then %q", text, got, again)
			}
			if !strings.ContainsAny(template, "ⒶⒷⓋⓁⒽ") {
				wrong *= 100
				break
			}
		}
		if wrong > 1 {
			t.Errorf("%d times in 100: %s", wrong, example)
		}
	}
}

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

func TestPasswordsWithPunctuation(t *testing.T) {
	for _, sign := range strings.Fields(`#! & !(^ @ $ % * + / ? ~ ^ - _ : . ; , | ) ] { < > =`) {
		for _, template := range lines(`
password: ‹V›
password = ‹V›
<password>‹V›</password>
'password' => '‹V›',
DB_PASSWORD=‹V›
SECRET_KEY = '‹V›'
{"client_secret": "‹V›", "a": 1}
run --password '‹V›' now`) {
			expectMasks(t, "", strings.Replace(template, "V", "Ⓐ7"+sign+"4Ⓑ", 1))
		}
	}
}

func TestAssignedSecrets(t *testing.T) {
	expectMasks(t, "", lines(`
password: ‹Ⓐ#!Ⓑ›
DB_PASSWORD=‹Ⓐ&Ⓑ› make
SECRET_KEY = '‹django-insecure-Ⓐ!(^Ⓑ)=Ⓥ›'
    'PASSWORD': '‹Ⓐ Ⓑ›',
password = "‹Ⓐ\"Ⓑ›"
password: ‹Summer2024›
password: ‹Tr0ub4dor&3›
DB_PASSWORD=‹blue-tiger-moon›
spring.datasource.password=‹Hunter2!x›
config["password"] = "‹Ⓐ#1›";
define( 'DB_PASSWORD', '‹Ⓐ#Ⓑ›' );
define('NONCE_SALT',       '‹Ⓥ |<Ⓐ;+Ⓑ ~›');
define('LOGGED_IN_KEY',    '‹Ⓥ}[Ⓐ,Ⓑ›');
  secret_key_base: ‹ⒽⒽ›
APP_KEY=‹base64:Ⓥ+Ⓥ=›
$dbpasswd = '‹Ⓐ%Ⓑ›';
<Pass encoding="base64">‹Ⓥ›</Pass>
<password><![CDATA[‹Ⓐ<Ⓑ›]]></password>
<user username="tomcat" password="‹Ⓐ!Ⓑ›" roles="admin"/>
<add key="SmtpPassword" value="‹Ⓐ!Ⓑ›" />
{"name": "DB_PASSWORD", "value": "‹Ⓐ!Ⓑ›"}
Server=db;Password=‹Ⓐ!Ⓑ›;User Id=sa
GET /a?password=‹Ⓐ!Ⓑ›&user=bob
connect(user=bob, password=‹Ⓐ#Ⓑ›)
password: str = "‹Ⓐ#Ⓑ›"
    storePassword '‹Ⓐ#Ⓑ›'
requirepass ‹Ⓥ›
pass: ‹Ⓐ#!Ⓑ›
client.setPassword("‹Ⓐ#!Ⓑ›")
const password string = "‹Ⓐ#!Ⓑ›"
password = """‹Ⓐ#!Ⓑ›"""
<property name="password">‹Ⓐ#!Ⓑ›</property>
<name>fs.s3a.secret.key</name><value>‹Ⓥ›</value>
headers: token: ‹ⒽⒽ›
The password is ‹Ⓥ#Ⓐ›
bob:‹Ⓐ#Ⓑ›@tcp(db:3306)/shop
jdbc:oracle:thin:scott/‹Ⓐ›@db:1521
PrivateKey = ‹Ⓥ/Ⓥ=›
    psk="‹Ⓥ›"
CREATE USER a IDENTIFIED BY '‹Ⓐ#›';
smtp.login('bob@example.com', '‹Ⓐ#Ⓑ›')
mysqli_connect("db", "bob", "‹Ⓐ#Ⓑ›");`)...)
	expectMasks(t, "", "- name: DB_PASSWORD\n  value: \"‹Ⓐ#Ⓑ›\"")
}

func TestPasswordsInArguments(t *testing.T) {
	expectMasks(t, "", append(lines(`
deploy --password ‹Ⓥ› --verbose
deploy --token ‹Ⓥ›
deploy --api-key "‹Ⓥ›"
["deploy", "--client-secret", "‹Ⓥ›"]
keytool -list -storepass ‹Ⓐ!1›
docker login -u bob -p ‹Ⓥ› registry.example.com
docker login -p ‹Ⓥ›
mysql -p‹Ⓥ›
mysqldump -h db -u root -p‹hunter› shop
sshpass -p ‹Ⓐ› ssh -p 2222 host
sshpass -p '‹Ⓐ Ⓑ›' ssh host
redis-cli -h cache -a ‹Ⓥ› ping
sqlcmd -S db -U sa -P ‹Ⓐ!›
openssl pkcs12 -export -passout pass:‹Ⓥ›
htpasswd -bc /etc/users bob ‹Ⓥ›
["docker", "login", "-u", "bob", "-p", "‹Ⓥ›"]
curl -u bob:‹Ⓐ#!Ⓑ› https://example.com
7z a -p‹Ⓥ› a.7z
signtool.exe sign /f a.pfx /p ‹Ⓥ› a.exe
echo ‹Ⓥ› | docker login --password-stdin
docker run -u 1000:1000 -p 8080:80 nginx
docker run --name mysql -p3306:3306 mysql:8
docker run --name mongo -p 27017:27017 mongo
mkdir -p build/Ⓐ
docker login -u bob -p "$PASSWORD" && mkdir -p Ⓐ
docker login --password-stdin registry.example.com
mysql -u root -p shop
gcc -I/usr/include/mysql -pthread a.c
      --token string   the token to use
Pass --password followed by it, or --token TOKEN.`), "az login \\\n  -u bob \\\n  -p ‹Ⓥ›")...)
}

func TestCredentialsInURLs(t *testing.T) {
	expectMasks(t, "", lines(`
https://‹Ⓥ›@example.com/a.git
https://‹Ⓗ›:x-oauth-basic@example.com/a.git
https://‹Ⓥ›:@example.com
https://x-access-token:‹Ⓥ›@example.com
postgres://app:‹Ⓐ/Ⓑ›@db:5432/shop
postgres://app:‹Ⓐ@Ⓑ›@db/shop
amqp://app:‹$Ⓥ›@mq
https://bob@example.com:‹Ⓥ›@example.org/a
smtp://bob@example.com:‹Ⓐ/Ⓑ›@mail.example.org
https://bob:‹Ⓥ›@example.com/@scope/name
http://localhost:4873/@scope/name
http://registry:4873/a/@v/list
https://example.com:8443/a?mail=bob@example.com
ssh://git@example.com:team/project.git@v1
https://continuous-integration@example.com/a
http://[::1]:80/@a`)...)
}

func TestKeysThatAreNotPEM(t *testing.T) {
	expectMasks(t, "",
		"PuTTY-User-Key-File-3: ssh-rsa\nPublic-Lines: 1\nⓁ\nPrivate-Lines: 3\n‹Ⓛ›\n‹Ⓛ›\n‹Ⓐ›\nPrivate-MAC: ‹ⒽⒽ›\nⒽ",
		"---- BEGIN SSH2 ENCRYPTED PRIVATE"+" KEY ----\nComment: \"bob\"\n‹Ⓛ›\n‹Ⓛ›\n---- END SSH2 ENCRYPTED PRIVATE KEY ----\nⒽ",
		"---- BEGIN SSH2 PUBLIC KEY ----\nⓁ\n---- END SSH2 PUBLIC KEY ----",
		"-----BEGIN OpenVPN Static key V1-----\n‹Ⓗ›\n‹Ⓗ›\n-----END OpenVPN Static key V1-----",
		`{"kty":"RSA","n":"Ⓛ","e":"AQAB","d":"‹Ⓛ›","p":"‹Ⓛ›","qi":"‹Ⓛ›"}`,
		"{\n  \"k\": \"‹ⓋⓋ›\",\n  \"kty\": \"oct\"\n}",
		"{ kty: 'EC', x: 'Ⓛ', d: '‹Ⓛ›' }",
		"<Exponent>AQAB</Exponent><P>‹Ⓛ</P><D>Ⓛ›</D>",
	)
}

func TestCredentialFiles(t *testing.T) {
	expectMasks(t, "", lines(`
db.example.com:5432:shop:app:‹Ⓐ#Ⓑ›
*:*:*:postgres:‹Ⓥ›
root:‹$6$Ⓐ$Ⓛ›:19000:0:99999:7:::
bob:‹$apr1$Ⓐ$Ⓥab›
bob:‹$2y$10$ⓋⓋⒶabcde›
bob:‹{SHA}ⓋⒶ=›
"‹$argon2id$v=19$m=65536,t=3,p=4$Ⓥ$ⓋⓋ›"
'‹pbkdf2_sha256$600000$Ⓥ$ⓋⓋ=›'
(1,'admin','‹$P$BⓋⒶab›')
BUNDLE_GEMS__EXAMPLE__COM: "‹Ⓐ:Ⓥ›"
BUNDLE_BUILD__PG: "--with-pg-config=/usr/pgsql-16/bin/pg_config"
machine example.com login bob password ‹Ⓥ›
  password ‹Ⓥ›`)...)
	for path, template := range map[string]string{
		"home/.pgpass": "# host:port:db:user:password\ndb:7000:shop:app:‹blue tiger›", "a.zip!.netrc": "machine a\npassword ‹tiger›",
		".htpasswd": "bob:‹Ⓐabcde›", "etc/shadow": "daemon:*:19000:0:99999:7:::", "config/master.key": "‹Ⓗ›", "config/other.txt": "Ⓗ",
	} {
		expectMasks(t, path, template)
	}
}

func TestCodeIsNotDamaged(t *testing.T) {
	code := lines(`
basic_auth = base64.b64encode(pair).decode()
token = oauth2.StaticTokenSource(t0)
key = sha256.Sum256(data)
secret = hashlib.pbkdf2_hmac('sha256', a, b)
const apiKey = config.v2.apiKey256;
auth = md5Base64Digest2
twitter_client = makeTwitterApiV2ClientFor
password = os.environ.get("DB_PASSWORD")
password = form.password1.data
password = args[1]
password: Optional[str] = None
password: string;
password = getcwd();
authkey=self._authkey,
// s.ReadUint16LengthPrefixed reads it
password = getpass("Password1: ")
The password is required.
Password: password2,
password = *passwordFlag
password=utf8Password
this.password=e.pw1||t.x2,this.a=1
password: ${{ secrets.DB_PASSWORD }}
password: "{{ vault_db_password }}"
password: <%= ENV['PW'] %>
PASSWORD=$(cat /run/pw1)
PASSWORD=%PASSWORD1%
"password": "Mot de passe (8 caractères)"
"password": "your-password-123"
password: ********
fields = ["password", "address2"]
printf("password: %-20s\n", p)
--- PASS: TestBase64Url2 (0.00s)
PWD=/home/runner/work/a1
password_file = "/run/secrets/db2"
The password must have 12 characters.
napi_create_threadsafe_function_with_a_very_long_and_wordy_name(env)
lip_sync_animation_controller_v2 = tss_create_thread_specific_storage
Merge fix-auth, ` + commit + `
Merge branch feature/api: ` + commit + `
Merge fix-token: ` + commit + `
PASS="\033[32mPASS"
VERCEL_GIT_COMMIT_SHA=` + commit)
	expectMasks(t, "", code...)
	if found, err := CrossCheck(t.Context(), strings.Join(code, "\n")); err != nil || len(found) > 0 {
		t.Errorf("the cross-check would block %v, %v", found, err)
	}
}

func TestTokensNeedNoKeywordAndNoExactLength(t *testing.T) {
	keyID := "AKIA" + drawn(seeded(), "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16)
	expectMasks(t, "", lines(`
(‹ghp_ⓋⒶ›)
see ‹npm_ⓋⓋ›.
‹glrt-Ⓥ.01.Ⓐ›.
‹dp.st.prod.ⓋⓋ›,
‹tvly-dev-ⓋⒶ›
‹sk-lf-Ⓗ›
https://example.com/a/‹`+keyID+`›/b
X-Amz-Credential=‹`+keyID+`›/20260101/us-east-1/s3/aws4_request
MISTRAL=‹ⓋⒶabcd›`)...)
}

func TestTheBase64OfAProgramPasses(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	program, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	encoded := []byte(b64(string(program[:2<<20]))) // its code, which comes before the texts of these tests
	for _, width := range []int{64, 76, len(encoded)} {
		text := bytes.Join(slices.Collect(slices.Chunk(encoded, width)), []byte("\n"))
		if found, err := New().Scan(bytes.NewReader(text)); len(found) > 0 || err != nil {
			t.Errorf("in lines of %d: %d findings, such as %v, and %v", width, len(found), found[:min(len(found), 3)], err)
		}
	}
}

// Machine code has stretches that decode to ASCII, and what lies between two of them then stands alone.
func TestWhatDecodingLeavesOfBase64IsNoToken(t *testing.T) {
	rng, r := seeded(), New()
	for range 100 {
		token := "EAAA" + drawn(rng, alnum, 60)
		text := b64("a line of plain words, \xff\xff\xff\xff") + token + b64("\xff\xff\xff and one more line of plain words")
		if got := masked(r, text); got != text {
			t.Fatalf("%q became %q", text, got)
		}
		for _, text := range []string{b64("the value is " + token + "\n"), "the%20value%20is%20" + token} {
			if masked(r, text) == text {
				t.Fatalf("%q passed", text)
			}
		}
	}
}

func TestTheConditionsOfAllowlists(t *testing.T) {
	const rule = "[[rules]]\nid = 'acme'\nregex = 'acme-\\w+'\n[[rules.allowlists]]\nregexes = ['1$']\nstopwords = ['demo']\ncondition = "
	for condition, want := range map[string]string{"AND": "█ █ acme-demo1", "&&": "█ █ acme-demo1", "or": "acme-a1 acme-demo acme-demo1", "||": "acme-a1 acme-demo acme-demo1"} {
		r := New()
		err := r.AddRules([]byte(rule + strconv.Quote(condition)))
		if got := withBlocks(masked(r, "acme-a1 acme-demo acme-demo1")); got != want || err != nil {
			t.Errorf("with %s: %q, %v", condition, got, err)
		}
	}
	for text, refusal := range map[string]string{
		rule + "'both'": "condition", rule + "'or'\nregexTarget = 'all'": "regexTarget", "[extend]\npath = 'base.toml'": "give that file",
		"[extend]\nuseDefault = true\n[[rules]]\nid = 'acme'\nregexp = 'acme-.+'": "acme has no regex", "[extend]\nuseDefault = true\n[[rules]]\nid = 'jwt'": "",
		"[extend]\nuseDefault = true\n[allowlist]\npaths = ['vendor']": "", "[extend]\nuseDefault = true": "", "[[allowlists]]\nregexes = ['a']": "",
	} {
		if err := New().AddRules([]byte(text)); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("AddRules(%q) = %v, want %q", text, err, refusal)
		}
	}
}
