package rules

import (
	"math"
	"slices"
	"strings"
)

// pairBits says how surprising it is, in bits, that within a word a row's
// letter is followed by each of a to z. It was counted in the names and
// comments of Go's standard library.
var pairBits = [26]string{
	"95449759596353959343668869", // a
	"38673899369288489446388959", // b
	"39583883594479289563599979", // c
	"48741689289586489547579969", // d
	"48436579799553857334967589", // e
	"49763379299477379565499959", // f
	"59692754399574389447499988", // g
	"29972999399769389564599979", // h
	"56455559998442469543959796", // i
	"39662999697999379729399999", // j
	"49761749399674689937687869", // k
	"38852789398398379855579939", // l
	"25962999399759439956599989", // m
	"48433629496686489833669979", // n
	"66447669696442549344455899", // o
	"39873886597399349254599979", // p
	"99968799999699979769199999", // q
	"38652769397655479544567959", // r
	"59572794397677449842497959", // s
	"49672794299689469445598859", // t
	"55564659499442649333999898", // u
	"29691999399998599988999999", // v
	"38963883299694399349997999", // w
	"48373687399868729882999559", // x
	"87594999399443529524995996", // y
	"39791899399889599698998954", // z
}

// Randomness weighs two accounts of a value's letters and digits: that they
// were drawn at random, and that they are words and short numbers, as in a name.
// It returns by how many bits the first is likelier, so words are negative.
func Randomness(value []byte) float64 {
	return bitsAsWords(value, !slices.ContainsFunc(value, isLower)) - float64(count(value, isAlphanumeric))*math.Log2(float64(Alphabet(value)))
}

// Alphabet returns from how many letters and digits a value seems to be drawn.
func Alphabet(value []byte) int {
	var lower, upper, digits int
	letters := 6
	for _, b := range value {
		switch {
		case isDigit(b):
			digits = 1
		case isLower(b):
			lower = 1
		case isUpper(b):
			upper = 1
		}
		if isLetter(b) && b|0x20 > 'f' {
			letters = 26
		}
	}
	if digits == 0 {
		letters = 26
	}
	return max(letters*(lower+upper)+10*digits, 1)
}

// bitsAsWords is what it takes to spell a value as words and short numbers.
func bitsAsWords(value []byte, allCapitals bool) (bits float64) {
	const anyLetter, anyDigit = 4.4, 3.3
	var last byte
	length := 0 // of the word or number that last ends
	for _, b := range value {
		goesOn := false
		switch {
		case isDigit(b) && isLetter(last):
			bits += 4.5 + anyDigit
		case isDigit(b):
			if bits += 0.7 + anyDigit; length >= 4 { // longer than a year
				bits += 1.5
			}
			goesOn = true
		case !isLetter(b):
			if last != 0 && strings.IndexByte("!#$%&*@^~", b) >= 0 { // no name has these
				bits += 4
			}
		case isDigit(last):
			bits += 3.5 + anyLetter
		case !isLetter(last):
			bits += anyLetter
		case isUpper(b) && isLower(last):
			if bits += 3 + anyLetter; length <= 2 {
				bits += 2.5
			}
		case isUpper(last) && !allCapitals && (isUpper(b) || length > 1): // an abbreviation, or its end
			bits, goesOn = bits+2+pairCost(last, b), isUpper(b)
		default:
			bits, goesOn = bits+0.3+pairCost(last, b), true
		}
		if last = b; !isAlphanumeric(b) {
			length = 0
		} else if length++; !goesOn {
			length = 1
		}
	}
	return bits
}

func pairCost(a, b byte) float64 { return float64(pairBits[a|0x20-'a'][b|0x20-'a'] - '0') }

// isWords reports whether a value reads as a name does. A random one of twenty
// characters hardly ever does.
func isWords(value []byte) bool { return count(value, isDigit) < manyDigits && Randomness(value) < -4 }

// manyDigits is more than a name has.
const manyDigits = 9

func isLower(b byte) bool { return b-'a' < 26 }
func isUpper(b byte) bool { return b-'A' < 26 }
