//! Calls the stub of shapes.c in the emulator, and then with the same host arrays on a GPU.
#![deny(warnings)]

use loopc_runtime::{Complex, Emulator, Error, Gpu, Rows};

loopc_runtime::include_stub!("shapes");

macro_rules! call_all {
    ($device:expr) => {
        let mut out = vec![0; 3];
        assert_eq!(walk($device, &[1, 2, 3, 4], 3, &mut out)?, 6);
        assert_eq!(out, [2, 4, 6]);
        assert!(matches!(walk($device, &[1, 2, 3], 4, &mut [0; 4]), Err(Error::TooShort { array: "begin", .. })));

        let one = Particle { x: 1.0, v: 2.0, hits: 3, energy: 4.0, phase: Complex { re: 5.0, im: 6.0 } };
        let mut particles = vec![one, Particle::default()];
        assert_eq!(move_($device, 2, &mut particles, Affine { scale: 2.0, shift: 1.0 })?, Summary { count: 1, total: 4.0 });
        assert_eq!(particles[0], Particle { x: 6.0, hits: 4, phase: Complex { re: -6.0, im: 5.0 }, ..one });
        assert!(move_($device, 3, &mut particles, Affine::default()).is_err());

        let (mut a, mut b, bias) = (vec![1.0, 2.0], vec![0.0; 2], vec![10.0_f32, 20.0]);
        let mut field = Field { size: [1, 2], sweeps: 1, bias: None, now: &mut a, next: &mut b };
        relax($device, &mut field, 1)?;
        field.bias = Some(&bias);
        relax($device, &mut field, 2)?;
        assert_eq!(field.sweeps, 4);
        assert_eq!((a, b), (vec![12.0, 23.0], vec![33.0, 32.0]));

        let mut to = vec![0.0; 6];
        flip($device, 2, 2, Rows::new(&mut vec![1.0, 2.0, 3.0, 4.0], 2), Rows::new(&mut to, 3))?;
        assert_eq!(to, [0.0, 0.0, 0.0, 2.0, 1.0, 0.0]);
        let short = flip($device, 2, 3, Rows::new(&mut vec![0.0; 4], 2), Rows::new(&mut to, 3));
        assert!(matches!(short, Err(Error::OutOfBounds(_))));

        let (mut y, mut copy, mut calls) = (vec![0.0; 2], vec![0.0; 2], 7);
        amplify($device, 2, &[1.0, 2.0], &mut y, None, &mut calls, 3.0, &mut [10, 20, 30, 40])?;
        amplify($device, 2, &[5.0, 6.0], &mut [0.0; 2], Some(&mut copy), &mut calls, 3.0, &mut [0; 4])?;
        let odd = amplify($device, 1, &[1.0], &mut y, None, &mut calls, 3.0, &mut [0; 4]);
        assert!(matches!(odd, Err(Error::Guard(text)) if text.contains("assertion")));
        assert_eq!((y, copy, calls), (vec![13.0, 26.0], vec![5.0, 6.0], 9));

        let from: Vec<_> = (0..6).map(|at| Complex { re: f64::from(at), im: 1.0 }).collect();
        let mut to = vec![Complex::default(); 6];
        mirror($device, &[2, 3], &from, &mut to)?;
        assert_eq!(to, [0.0, 3.0, 1.0, 4.0, 2.0, 5.0].map(|re| Complex { re, im: -1.0 }));
        assert!(matches!(mirror($device, &[2], &from, &mut to), Err(Error::TooShort { array: "dims", .. })));

        let mut halves = [0];
        halve($device, 1, &[0x4400], &mut halves)?;
        assert_eq!(halves, [0x4200]);
    };
}

fn main() -> Result<(), Error> {
    call_all!(&Emulator);
    let gpu = Gpu::open(0)?;
    call_all!(&gpu);
    println!("all agree");
    Ok(())
}
