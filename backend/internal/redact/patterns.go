package redact

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"assay/internal/secret"
)

const (
	secretMark = Placeholder + "-SECRET"
	hostMark   = Placeholder + "-HOST"
)

// pattern finds private text by its shape. Its one group is what goes.
// A branch without the group matches a look-alike, which stays.
type pattern struct {
	kind  Kind
	with  string
	hints []string // in lower case; a text with none of them cannot match
	shape *regexp.Regexp
}

func shaped(kind Kind, with, hints, shape string) pattern {
	return pattern{kind, with, strings.Fields(hints), regexp.MustCompile(shape)}
}

const folderName = `[\pL\pN_](?:[\pL\pN_.@-]*[\pL\pN_])?`

// A folder named home holds homes only at the root, or where another machine's are mounted: not in /opt/app/home/models.
const (
	pathStart = `(?:^|[^\pL\pN_.~})-]|\.\.\.)`
	homeMount = `/(?:export|nfs|net|gpfs|lustre|mnt|host)`
)

const (
	// wordGap parts two words of a shell's line, of a list in a recipe, or of a command.
	wordGap = `[\s"',\x00]+`
	// loginFlag leads up to the NAME:PASSWORD of curl -u, -sSu, --user and --proxy-user.
	loginFlag = `(?:^|[\s"'\x00])(?:-[A-Za-z]*[uU]|--(?:proxy-)?user=?)[\s"',\x00]*`
	// webhook leads up to the part of an address that lets anyone post there.
	webhook = `(?:(?:[\w.-]+\.)?(?:(?:web)?hooks?\.[\w.-]+|api\.telegram\.org|ntfy\.sh|hc-ping\.com)/|` +
		`[^\s"'\x00]*?/(?:web)?hooks?(?:b2)?/)`
	mailbox = `[\pL\pN][\pL\pN_.%+-]*`
	// notEmail is a URL's login, git's own account, and the domains that are reserved for examples.
	notEmail = `://[^\s/"'\x00]+@|\bgit@|` + mailbox + `@(?:[\w-]+\.)*example\b`
)

var patterns = []pattern{
	shaped(Secret, secretMark, "hf_ ghp_ gho_ ghs_ github_pat_", `\b((?:hf|ghp|gho|ghs)_[A-Za-z0-9]{16,}|github_pat_\w{20,})`),
	shaped(Secret, secretMark, "sk- xox glpat-", `\b((?:sk|xox[abps]|glpat)-[\w-]{12,})`),
	shaped(Secret, secretMark, "akia", `\b(AKIA[0-9A-Z]{16})\b`),
	shaped(Secret, secretMark, "eyj", `\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})`),
	shaped(Secret, secretMark, "bearer basic", `(?:Bearer|(?i:authorization)["':= ]+(?i:basic|bearer)) +([\w.~+/=-]{6,})`),
	shaped(Secret, secretMark, "-----begin", `(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----)`),
	shaped(Secret, secretMark, "@", `://([^\s/"'\x00]+)@`),
	shaped(Secret, secretMark, "key= token= sig= signature=", `(?i)[?&](?:key|token|sig|(?:x-amz-)?signature)=([^\s&"'\x00]+)`),

	shaped(Secret, secretMark, "-u curl", loginFlag+`(?:\d+:\d+\b|(\w[^\s:"'\x00]*:[^\s"'\x00]+))`), // not docker's -u 1000:1000
	shaped(Secret, secretMark, "sshpass login", `\b(?:sshpass|login\b[^\n|;&]*?)`+wordGap+`-p`+wordGap+`([^\s"'\x00]+)`),
	shaped(Secret, secretMark, "hook telegram ntfy hc-ping", `(?i)https?://`+webhook+`([^\s"'\x00<>)]+)`),
	shaped(Email, Placeholder+"-EMAIL", "@", notEmail+`|(`+mailbox+`@(?:[\pL\pN-]+\.)+\pL{2,})`),
	shaped(Home, "~", "/home/ /users/", pathStart+`((?:/var|/usr)?/(?:home|Users)/`+folderName+`)`),
	shaped(Home, "~", "/root", `(?:^|[^\pL\pN_.-])(/root)/`),
	shaped(Home, "~", `:\users :\\users :/users`, `(?i)\b([a-z]:[\\/]+users[\\/]+(?:`+folderName+` `+folderName+`\\?|`+folderName+`))(?:[\\/]|$|[^\pL\pN_ ])`),
	shaped(Home, "~", "/users/", `(?i)(/mnt/[a-z]/users/(?:`+folderName+`\\? `+folderName+`|`+folderName+`))(?:/|$|[^\pL\pN_ ])`), // under WSL
	shaped(User, Placeholder+"-USER", "/home/", homeMount+`/home/(`+folderName+`)/`),
	shaped(User, Placeholder+"-USER", "/media/", `(?:^|[^\pL\pN_.-])(?:/run)?/media/(`+folderName+`)/`),

	shaped(Host, hostMark, "192.168.", `\b(192\.168\.\d{1,3}\.\d{1,3})\b`),
	shaped(Host, hostMark, "://10. ://172. ://100.", `://((?:10\.\d{1,3}|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.\d{1,3}\.\d{1,3})\b`),
	shaped(Host, hostMark, ".local .lan .internal .ts.net", `(?:://|@)([\w.-]+\.(?:local|lan|internal|ts\.net))\b`),
}

const uuid = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var serialPatterns = []pattern{
	shaped(Serial, "", "gpu- mig-", `(?i)\b((?:GPU|MIG)-(?:`+uuid+`|[0-9a-f]{16}))\b`),
	shaped(Serial, "", "serial uuid unique s/n", `(?i)(?:serial(?:[ _-]?(?:number|num|no))?|uuid|unique[ _-]?id|\bs/n)["']?[ \t]*[=:][ \t]*["']?([\w-]*\d[\w-]{3,}|[\w-]{3,}\d[\w-]*)`),
	shaped(Serial, "", "serial", `(?i)serial (?:number|no\.?) #?([\w-]*\d[\w-]{3,})`),
	shaped(Serial, "", "mac ether hwaddr", `(?i)\b((?:[0-9a-f]{2}:){5}[0-9a-f]{2})\b`),
}

func (p pattern) find(text, lower string) []span {
	if !mentions(lower, p.hints) {
		return nil
	}
	var found []span
	for _, at := range p.shape.FindAllStringSubmatchIndex(text, -1) {
		if at[2] >= 0 {
			found = append(found, span{at[2], at[3], p.kind, p.with})
		}
	}
	return found
}

func mentions(lower string, hints []string) bool {
	return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) })
}

func findPatterns(text, lower string) []span {
	var found []span
	for _, p := range patterns {
		found = append(found, p.find(text, lower)...)
	}
	return found
}

// findSerials numbers each serial, because a device's id may be one.
func (r *Redactor) findSerials(text, lower string) []span {
	var found []span
	for _, p := range serialPatterns {
		for _, s := range p.find(text, lower) {
			serial := text[s.start:s.end]
			if r.serials[serial] == "" {
				r.serials[serial] = fmt.Sprintf("%s-SERIAL-%d", Placeholder, len(r.serials)+1)
			}
			s.with = r.serials[serial]
			found = append(found, s)
		}
	}
	return found
}

var (
	secretHints = strings.Fields("key token secret pass auth credential cookie hft webhook")
	// A setting's value follows its name after "=" or ":", and a flag's also as the next word or list item.
	settingName  = regexp.MustCompile(`[\w-]+`)
	afterSetting = regexp.MustCompile(`^(?:\\?["'])?[ \t]*[=:][ \t]*\[?[ \t]*`)
	afterFlag    = regexp.MustCompile(`^(?:["']\s*,\s*(?:#.*\s*)?|[ \t]+(?:\\\n[ \t]*)?|\x00)`)
	settingValue = regexp.MustCompile(`^(?:"""((?s:.)+?)"""|\\"([^"\n]+)\\"|"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|([^\s\x00"',;&)}\]]+))`)
)

// findSecrets finds the values of settings and flags that are named as secrets.
func findSecrets(text, lower string) []span {
	if !mentions(lower, secretHints) {
		return nil
	}
	var found []span
	for _, at := range settingName.FindAllStringIndex(text, -1) {
		name, rest := text[at[0]:at[1]], text[at[1]:]
		if !namesSecret(name) {
			continue
		}
		gap := afterSetting.FindString(rest)
		if gap == "" && name[0] == '-' {
			gap = afterFlag.FindString(rest)
		}
		groups := settingValue.FindStringSubmatchIndex(rest[len(gap):])
		if gap == "" || groups == nil {
			continue
		}
		bounds := slices.DeleteFunc(groups[2:], func(offset int) bool { return offset < 0 })
		start, end := at[1]+len(gap)+bounds[0], at[1]+len(gap)+bounds[1]
		if !secret.IsSwitch(text[start:end]) {
			found = append(found, span{start, end, Secret, secretMark})
		}
	}
	return found
}

// namesSecret is stricter than secret.IsName, because it reads free text:
// logs say "EOS token = 2", and code says "key = 'name'".
func namesSecret(name string) bool {
	lower := strings.ToLower(name)
	if !mentions(lower, secretHints) {
		return false
	}
	if slices.Contains([]string{"password", "passwd", "apikey"}, lower) {
		return true
	}
	if strings.HasSuffix(lower, "_env") || strings.HasSuffix(lower, "_id") {
		return false
	}
	return (strings.ContainsAny(name, "-_") || name == strings.ToUpper(name)) && secret.IsName(name)
}
