package rules

import "strings"

// PublicPrefix returns the length of the mark with which a maker begins all
// tokens like this one, or 0.
func PublicPrefix(token string) (length int) {
	for _, p := range prefixedTokens {
		for prefix := range strings.FieldsSeq(p.prefixes) {
			if strings.HasPrefix(token, prefix) {
				length = max(length, len(prefix))
			}
		}
	}
	return length
}
