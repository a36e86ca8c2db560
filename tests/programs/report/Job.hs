-- Two readers over IO for Causes.hs. They differ only in that the first leaves (*>) to its default,
-- which is no tail call.
module Job (Job (..), TidyJob (..)) where

newtype Job a = Job {runJob :: Int -> IO a}

instance Functor Job where
  fmap change (Job job) = Job (fmap change . job)

instance Applicative Job where
  pure = Job . const . pure
  Job first <*> Job second = Job (\setting -> first setting <*> second setting)
  {-# NOINLINE (<*>) #-}

newtype TidyJob a = TidyJob {runTidyJob :: Int -> IO a}

instance Functor TidyJob where
  fmap change (TidyJob job) = TidyJob (fmap change . job)

instance Applicative TidyJob where
  pure = TidyJob . const . pure
  TidyJob first <*> TidyJob second = TidyJob (\setting -> first setting <*> second setting)
  first *> second = TidyJob (\setting -> runTidyJob first setting *> runTidyJob second setting)
