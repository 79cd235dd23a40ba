package rules

import (
	"bytes"
	"strings"

	"github.com/fumehood/fumehood/redact/internal/pattern"
)

// shortFlags lists the programs that take a password by a flag that means
// something else to others. Long flags, such as --password, are assignments.
var shortFlags = []struct {
	programs string // separated by commas; a keyword each
	flag     string // up to the password
}{
	{"docker login,podman login,buildah login,skopeo login,nerdctl login,oras login,crane auth login,registry login,az login,acr login,oc login,cf login", `-p[ =]?`},
	{"mysql,mariadb", `-p`},
	{"mongo,twine upload,security unlock-keychain,security create-keychain,cqlsh,cypher-shell", `-p `},
	{"redis-cli,valkey-cli,keydb-cli", `-a `},
	{"ldapsearch,ldapadd,ldapmodify,ldapdelete,ldapwhoami,ldappasswd,-generic-password", `-w ?`},
	{"sqlcmd,ipmitool,mosquitto_pub,mosquitto_sub,security import,unzip,zip -r", `-P ?`}, //nolint:misspell // the program is spelt so
	{"smbclient,rpcclient", `-U ?[\w./\\-]+%`},
	{"openssl", `(?:-k |-pass(?:in|out|word)? pass:)`},
	{"7z a,7z x,7z e,7za a,7za x,unrar", `-p`},
	{"nuget push", `-k `},
	{"signtool", `[/-]p `},
	{"htpasswd", `-[a-zA-Z]*b[a-zA-Z]* (?:[\w./-]*[./][\w./-]* )?[\w.@-]+ `},
}

const (
	// arguments are those before the flag, also on lines that a backslash joins.
	arguments = `[\w.-]{0,12}(?:[ \t][^\n|;&\\]{0,200}?(?:\\\r?\n[^\n|;&\\]{0,120}?){0,8}?)??[ \t]`
	shellWord = `(?:"([^"\n]{3,200})"|'([^'\n]{3,200})'|([^\s"'\x60\\-][^\s"'\x60\\]{1,200}[^\s"'\x60\\;)]))`
)

func commands() []source {
	rule := func(keywords []string, regex string) source {
		return source{ID: "command-password", Kind: asArgument, Keywords: keywords, Regex: regex + shellWord}
	}
	all := []source{
		rule([]string{"sshpass"}, `sshpass(?: -v| -P ?\S+)? -p ?`),
		rule([]string{"zip -p"}, `zip -P `),
		rule([]string{" login -p"}, ` login -p `),
		rule([]string{`"login",`}, `"login",(?: ?"[^"\n]{1,100}",){0,6} ?"-p", ?`),
		rule([]string{"convertto-securestring"}, `ConvertTo-SecureString (?:-String )?`),
		{ID: curlUser, Kind: asArgument, Keywords: []string{" -u ", "--user "}, Regex: `(?: -u|--user) [\w.@+-]{1,100}:` + shellWord},
		{ID: "command-password", Kind: asArgument, Keywords: []string{"echo "}, Regex: `echo (?:-n )?["']?(?:[\w-]+:)?([^\s"'$]{6,200})["']? ?\| ?(?:sudo )?(?:chpasswd|\w+ (?:\w+ )?login )`},
	}
	for _, c := range shortFlags {
		all = append(all, rule(strings.Split(c.programs, ","), `(?:`+strings.ReplaceAll(c.programs, ",", "|")+`)`+arguments+c.flag))
	}
	return all
}

var (
	ports = lazily(`^(?:[\d.]*:)?\d{2,5}:\d{2,5}(?:/\w+)?$|^(?:3306|27017)$`)
	// The name of a database server is also that of its image, library and directory.
	databaseName = lazily(`^(?:mysql|mariadb|mongo)`)
	userFlag     = lazily(` (?:-u|--user)`)
)

// isArgumentSecret judges what stands where a command or a file takes only a password.
func isArgumentSecret(m *pattern.Machine, command, value []byte) bool {
	if m.Contains(databaseName(), command) && !m.Contains(userFlag(), command) &&
		(m.Contains(ports(), value) || !isDrawn(m, value, true, random) && !isChosen(m, value, true)) {
		return false
	}
	return !isPlaceholder(m, value)
}

// isCurlUser reports whether a "-u a:b" that follows before is curl's, and not
// for instance docker's.
func isCurlUser(before, secret []byte) bool {
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	if bytes.Contains(line, []byte("curl")) {
		return true
	}
	continued := bytes.HasPrefix(bytes.TrimLeft(line, " \t"), []byte("-"))
	user, group, _ := bytes.Cut(bytes.Trim(secret, `"'`), []byte(":"))
	return continued && !bytes.Equal(user, group) && len(bytes.Trim(group, "0123456789")) > 0
}
