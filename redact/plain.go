package redact

import (
	"strings"

	"github.com/fumehood/fumehood/redact/internal/rules"
)

// everyday are the passwords of test databases and the values of switches.
// Any log may have them for other reasons.
const everyday = `postgres postgresql mariadb mongodb rabbitmq keycloak minioadmin clickhouse cassandra elastic elasticsearch wordpress
	database administrator admin root user guest test testing development production staging local docker github actions runner travis
	password passwd pass secret token key dummy fake example placeholder changeme changeit default none null unset not set a my no
	required optional disabled enabled automatic inherit always never mysql redis oracle app dev ci db x access oauth basic bearer`

// isPlain reports whether a value could be any word or number of a log, like
// the password "postgres" of a test database.
func isPlain(value string) bool {
	if len(value) >= 16 {
		return false
	}
	if strings.Trim(value, "0123456789") == "" {
		counting := strings.Repeat("0123456789", 2)
		return len(value) < minRecognised || strings.Contains(counting, value) || strings.HasSuffix(value, "0000")
	}
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune("_.-", r) }) {
		if !isAmong(everyday, word) {
			return len(value) < minRecognised && rules.Randomness([]byte(value)) < 0 && isLowerCase(value)
		}
	}
	return true
}

// isLowerCase reports whether a value is one or more words in lower case.
func isLowerCase(value string) bool {
	return strings.Trim(value, "abcdefghijklmnopqrstuvwxyz_.-") == ""
}

// isSetting reports whether a variable that has a secret's word somewhere in its
// name, as TOKEN_POLICY has, holds a short word or number.
func isSetting(name, value string) bool {
	words := wordsOf(name)
	if last := words[len(words)-1]; last == "pwd" || isSecretWord(last) && last != "auth" {
		return false
	}
	return len(value) < 16 && isLowerCase(value) && rules.Randomness([]byte(value)) < 0 && !strings.Contains(strings.ToLower(name), "password") ||
		len(value) < 12 && strings.Trim(value, "0123456789") == ""
}
