import Lean

/-!
Packs the probe into one module that imports nothing.

A worker that imported `Lean` for the probe's sake would start slowly, and would then have to copy into
memory every module that the user's file imports too, since a module can be mapped only once. All of
Lean is in the `lean` program as native code, so the interpreter needs only the probe's own code and the
signatures of what it calls.
-/

open Lean

namespace Probe.Link

def isOurs (env : Environment) (name : Name) : Bool :=
  (env.getModuleIdxFor? name).any fun index => env.header.moduleNames[index.toNat]!.toString.startsWith "Probe"

def link (path : System.FilePath) : CoreM Unit := do
  let source ← getEnv
  let mut packed := (← mkEmptyEnvironment).setMainModule `ProbePacked
  let mut wanted := #[`main]
  for module in source.header.moduleNames, index in [0:source.header.moduleNames.size] do
    unless module.toString.startsWith "Probe" do continue
    for (name, initializer) in regularInitAttr.ext.getModuleEntries source index do
      packed ← ofExcept <| regularInitAttr.setParam packed name initializer
      wanted := wanted ++ #[name, initializer]
  let mut seen : NameSet := {}
  while !wanted.isEmpty do
    let name := wanted.back!
    wanted := wanted.pop
    if seen.contains name then continue
    seen := seen.insert name
    let some code := IR.findEnvDecl source name | continue
    packed := IR.declMapExt.addEntry packed code
    wanted := wanted.push (.str name "_boxed")
    if isOurs source name then
      wanted := wanted ++ IR.collectUsedDecls source [code]
    if let some symbol := getExportNameFor? source name then
      packed ← ofExcept <| exportAttr.setParam packed name symbol
    if let some initializer := builtinInitAttr.getParam? source name then
      packed ← ofExcept <| builtinInitAttr.setParam packed name initializer
  let data ← mkModuleData packed
  -- `lean --run` reads the type of `main`.
  saveModuleData path `ProbePacked { data with
    constNames := #[`main], constants := #[← getConstInfo `main] }

end Probe.Link
