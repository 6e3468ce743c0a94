/-! Lemmas about numbers. Each is a task on its own. -/

def fact : Nat → Nat
  | 0 => 1
  | n + 1 => (n + 1) * fact n

def factOnto : Nat → Nat → Nat
  | 0, acc => acc
  | n + 1, acc => factOnto n ((n + 1) * acc)

def fib : Nat → Nat
  | 0 => 0
  | 1 => 1
  | n + 2 => fib (n + 1) + fib n

def sumBelow (f : Nat → Nat) : Nat → Nat
  | 0 => 0
  | n + 1 => sumBelow f n + f n

def power (b : Nat) : Nat → Nat
  | 0 => 1
  | n + 1 => b * power b n

def digitSum (n : Nat) : Nat := if n = 0 then 0 else n % 10 + digitSum (n / 10)

def bits (n : Nat) : List Bool := if n = 0 then [] else (n % 2 == 1) :: bits (n / 2)

def ofBits : List Bool → Nat
  | [] => 0
  | b :: bs => (if b then 1 else 0) + 2 * ofBits bs

def euclid (a b : Nat) : Nat := if b = 0 then a else euclid b (a % b)
termination_by b
decreasing_by exact Nat.mod_lt _ (by omega)

theorem fact_pos (n : Nat) : 0 < fact n := by
  sorry

theorem factOnto_one (n : Nat) : factOnto n 1 = fact n := by
  sorry

theorem self_le_fact (n : Nat) : n ≤ fact n := by
  sorry

theorem fib_le_succ (n : Nat) : fib n ≤ fib (n + 1) := by
  sorry

theorem fib_lt_two_pow (n : Nat) : fib n < 2 ^ n := by
  sorry

theorem sum_fib (n : Nat) : sumBelow fib n + 1 = fib (n + 1) := by
  sorry

theorem sum_odd (n : Nat) : sumBelow (fun i => 2 * i + 1) n = n * n := by
  sorry

theorem sumBelow_mono (f : Nat → Nat) {m n : Nat} (h : m ≤ n) : sumBelow f m ≤ sumBelow f n := by
  sorry

theorem power_add (b m n : Nat) : power b (m + n) = power b m * power b n := by
  sorry

theorem power_mul (b m n : Nat) : power b (m * n) = power (power b m) n := by
  sorry

theorem digitSum_mod_nine (n : Nat) : digitSum n % 9 = n % 9 := by
  sorry

theorem ofBits_bits (n : Nat) : ofBits (bits n) = n := by
  sorry

theorem ofBits_lt (bs : List Bool) : ofBits bs < 2 ^ bs.length := by
  sorry

theorem euclid_eq_gcd (a b : Nat) : euclid a b = Nat.gcd a b := by
  sorry

theorem two_dvd_mul_succ (n : Nat) : 2 ∣ n * (n + 1) := by
  sorry

theorem sq_mod_four (n : Nat) : n * n % 4 = 0 ∨ n * n % 4 = 1 := by
  sorry

theorem three_dvd_four_pow (n : Nat) : 4 ^ n % 3 = 1 := by
  sorry

theorem two_mul_le_sq_add_sq (a b : Int) : 2 * a * b ≤ a * a + b * b := by
  sorry

theorem div_mul_le (a b : Nat) : a / b * b ≤ a := by
  sorry

theorem mul_lt_mul_of_lt {a b c d : Nat} (h : a < b) (k : c < d) : a * c < b * d := by
  sorry

theorem dvd_fact {k n : Nat} (h₀ : 0 < k) (h : k ≤ n) : k ∣ fact n := by
  sorry

theorem dvd_add_mul {a b c : Int} (h : a ∣ b) (k : Int) : a ∣ b * c + a * k := by
  sorry

