;; Tries the relaxed multiply-add on operands that no compiler can know. It is a loop so that an
;; engine with several compilers soon gives it to its best one.
(module
  (func (export "fuses")
    (param $rounds i32) (param $three f64)
    (param $narrow f32) (param $narrow_sum f32)
    (param $wide f64) (param $wide_sum f64)
    (result i32)
    (local $narrow_three v128) (local $wide_three v128)
    (local.set $narrow_three (f32x4.splat (f32.demote_f64 (local.get $three))))
    (local.set $wide_three (f64x2.splat (local.get $three)))
    (loop $again
      (if (v128.any_true
            (v128.or
              (f32x4.ne
                (f32x4.relaxed_madd
                  (f32x4.splat (local.get $narrow)) (local.get $narrow_three) (local.get $narrow_three))
                (f32x4.splat (local.get $narrow_sum)))
              (f64x2.ne
                (f64x2.relaxed_madd
                  (f64x2.splat (local.get $wide)) (local.get $wide_three) (local.get $wide_three))
                (f64x2.splat (local.get $wide_sum)))))
        (then (return (i32.const 0))))
      (br_if $again (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (i32.const 1)))
