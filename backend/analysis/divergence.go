package analysis

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"assay/backend/record"
)

const (
	sameTopBit = 0x80
	pairBytes  = 8
	// leastTail is the rounding that an engine's float32 softmax leaves in one minus a sum.
	leastTail = 1e-4
	// leastShare keeps a probability within float32.
	leastShare = 1e-30
	// A group spans a third of a standard deviation of the log ratio near its middle, and more further out.
	groupsPerSpread, outermostGroup = 3, 24
)

// shares is the probability of some tokens, by the reference and by the arm.
type shares struct{ reference, arm float64 }

// AppendPosition packs one position as record.ScoredText holds it, and says how many tokens both sides listed.
//
// Putting tokens into groups can only lower a KL divergence, and leaves it as it is where a group's
// tokens have one ratio of probabilities. So tokens are grouped by that ratio, which keeps about 99% of
// the divergence in some twelve pairs. The tokens that either side did not list are one more group.
func AppendPosition(packed []byte, reference, arm record.Prediction) (_ []byte, common int) {
	byArm := make(map[uint32]float32, len(arm.Tokens))
	for i, token := range arm.Tokens {
		byArm[token] = arm.LogProbs[i]
	}
	share := func(logProb float32) float64 { return max(math.Exp(min(float64(logProb), 0)), leastShare) }
	var tokens []shares
	var squares float64
	tail := shares{1, 1}
	for i, token := range reference.Tokens {
		if logProb, listed := byArm[token]; listed {
			one := shares{share(reference.LogProbs[i]), share(logProb)}
			tokens, tail = append(tokens, one), shares{tail.reference - one.reference, tail.arm - one.arm}
			squares += one.reference * one.logRatio() * one.logRatio()
		}
	}
	spread := max(math.Sqrt(squares), 1e-6)
	groups := map[float64]shares{}
	for _, one := range tokens {
		place := math.Round(groupsPerSpread * math.Asinh(one.logRatio()/spread))
		place = max(-outermostGroup, min(place, outermostGroup))
		groups[place] = shares{groups[place].reference + one.reference, groups[place].arm + one.arm}
	}
	groups[outermostGroup+1] = shares{max(tail.reference, leastTail), max(tail.arm, leastTail)}

	head := byte(len(groups))
	if reference.Tokens[0] == arm.Tokens[0] {
		head |= sameTopBit
	}
	packed = append(packed, head)
	for _, place := range slices.Sorted(maps.Keys(groups)) {
		packed = binary.LittleEndian.AppendUint32(packed, math.Float32bits(float32(groups[place].reference)))
		packed = binary.LittleEndian.AppendUint32(packed, math.Float32bits(float32(groups[place].arm)))
	}
	return packed, len(tokens)
}

func (s shares) logRatio() float64 { return math.Log(s.reference / s.arm) }

// position is what one position comes to. SameTop is 1 or 0.
type position struct{ kld, sameTop float64 }

// readPositions is false for bytes that AppendPosition did not write.
func readPositions(packed []byte) (positions []position, ok bool) {
	share := func(at []byte) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(at))) }
	for len(packed) > 0 {
		size := pairBytes * int(packed[0]&^sameTopBit)
		if size == 0 || len(packed) <= size {
			return nil, false
		}
		var sum float64
		var total shares
		for pair := range slices.Chunk(packed[1:1+size], pairBytes) {
			group := shares{share(pair), share(pair[pairBytes/2:])}
			if !(group.reference > 0 && group.arm > 0 && group.reference+group.arm < math.MaxFloat32) {
				return nil, false
			}
			sum += group.reference * group.logRatio()
			total = shares{total.reference + group.reference, total.arm + group.arm}
		}
		one := position{kld: max(sum/total.reference-total.logRatio(), 0)} // as if each side summed to 1
		if packed[0]&sameTopBit != 0 {
			one.sameTop = 1
		}
		positions, packed = append(positions, one), packed[1+size:]
	}
	return positions, true
}
