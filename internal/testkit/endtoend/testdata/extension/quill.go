package adapter

// quill is a made-up server: quill --port N.
var quill = Compatible(Engine{
	Kind: "quill", Label: "Quill", Programs: []string{"quill"},
	Invoke: func(Launch, Program) Invocation {
		return Invocation{Location: []string{"--port", PortMark}}
	},
})
