package flags

import "strings"

// For returns the dialect of an engine kind. In that of an unknown kind, a flag has no other names.
func For[Kind ~string](kind Kind) Dialect { return dialects[string(kind)] }

// The names are fixed here, not asked of the engine, so that a recipe means
// the same on a machine that lacks it.
var dialects = map[string]Dialect{
	"llama.cpp": dialect(llamaServerNames),
	"vllm":      dialect(vllmNames),
}

// dialect reads comma-separated groups of names, each with its main name first.
func dialect(groups string) Dialect {
	d := Dialect{}
	for group := range strings.SplitSeq(groups, ",") {
		names := strings.Fields(group)
		for _, name := range names[1:] {
			d[name] = names[0]
		}
	}
	return d
}

const vllmNames = `
--tensor-parallel-size -tp, --pipeline-parallel-size -pp, --data-parallel-size -dp, --quantization -q,
--decode-context-parallel-size -dcp, --enable-expert-parallel -ep, --compilation-config -cc,
--speculative-config -sc, --attention-config -ac`

// As llama-server b9222 lists them.
const llamaServerNames = `
--help -h --usage, --cache-list -cl, --threads -t, --threads-batch -tb, --cpu-mask -C, --cpu-range -Cr,
--cpu-mask-batch -Cb, --cpu-range-batch -Crb, --ctx-size -c, --predict -n --n-predict, --batch-size -b,
--ubatch-size -ub, --flash-attn -fa, --escape -e, --kv-offload -kvo -nkvo, --repack -nr, --cache-type-k -ctk,
--cache-type-v -ctv, --defrag-thold -dt, --direct-io -dio -ndio, --device -dev, --override-tensor -ot,
--cpu-moe -cmoe, --n-cpu-moe -ncmoe, --n-gpu-layers -ngl --gpu-layers, --split-mode -sm, --tensor-split -ts,
--main-gpu -mg, --fit -fit, --fit-target -fitt, --fit-ctx -fitc, --model -m, --model-url -mu,
--docker-repo -dr, --hf-repo -hf -hfr, --hf-file -hff, --hf-repo-v -hfv -hfrv, --hf-file-v -hffv,
--hf-token -hft, --verbose -v --log-verbose, --verbosity -lv --log-verbosity,
--spec-draft-type-k -ctkd --cache-type-k-draft, --spec-draft-type-v -ctvd --cache-type-v-draft, --seed -s,
--sampler-seq --sampling-seq, --temp --temperature, --top-nsigma --top-n-sigma, --typical --typical-p,
--logit-bias -l, --json-schema -j, --json-schema-file -jf, --backend-sampling -bs,
--spec-draft-hf -hfd -hfrd --hf-repo-draft, --spec-draft-threads -td --threads-draft,
--spec-draft-threads-batch -tbd --threads-batch-draft, --spec-draft-cpu-mask -Cd --cpu-mask-draft,
--spec-draft-cpu-range -Crd --cpu-range-draft, --spec-draft-cpu-strict --cpu-strict-draft,
--spec-draft-prio --prio-draft, --spec-draft-poll --poll-draft,
--spec-draft-cpu-mask-batch -Cbd --cpu-mask-batch-draft,
--spec-draft-cpu-strict-batch --cpu-strict-batch-draft, --spec-draft-prio-batch --prio-batch-draft,
--spec-draft-poll-batch --poll-batch-draft, --spec-draft-override-tensor -otd --override-tensor-draft,
--spec-draft-cpu-moe -cmoed --cpu-moe-draft,
--spec-draft-n-cpu-moe --spec-draft-ncmoe -ncmoed --n-cpu-moe-draft, --spec-draft-p-split --draft-p-split,
--spec-draft-p-min --draft-p-min, --spec-draft-device -devd --device-draft,
--spec-draft-ngl -ngld --gpu-layers-draft --n-gpu-layers-draft, --spec-draft-model -md --model-draft,
--lookup-cache-static -lcs, --lookup-cache-dynamic -lcd, --ctx-checkpoints -ctxcp --swa-checkpoints,
--checkpoint-every-n-tokens -cpent, --cache-ram -cram, --kv-unified -kvu -no-kvu, --reverse-prompt -r,
--special -sp, --parallel -np, --cont-batching -cb -nocb, --mmproj -mm, --mmproj-url -mmu, --alias -a,
--embedding --embeddings, --rerank --reranking, --timeout -to, --reasoning -rea,
--slot-prompt-similarity -sps, --model-vocoder -mv`
