package redact_test

import (
	"encoding/base64"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/fumehood/fumehood/redact"
)

func Example() {
	r := redact.New()
	if err := r.AddSecret("DB_PASSWORD", "plum-Tree-8841"); err != nil {
		log.Fatal(err)
	}
	w := r.NewWriter(os.Stdout)
	fmt.Fprint(w, "connecting with plum-")
	fmt.Fprintln(w, "Tree-8841")
	fmt.Fprintln(w, "encoded:", base64.StdEncoding.EncodeToString([]byte("plum-Tree-8841")))
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// connecting with [REDACTED:DB_PASSWORD]
	// encoded: [REDACTED:DB_PASSWORD]
}

func ExampleRedactor_Scan() {
	findings, err := redact.New().Scan(strings.NewReader("ok\ncloning https://ci:plum-Tree-8841@example.com/app\n"))
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range findings {
		fmt.Printf("%d:%d %s\n", f.Line, f.Column, f.Rule)
	}
	// Output: 2:20 url-password
}
